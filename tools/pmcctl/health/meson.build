health_sources = files()
