# Replays each target's corpus. tests/fuzz/run does the fuzzing.
