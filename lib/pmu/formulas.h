/* The top-down formulas that the rows of uarch.c refer to. */
#pragma once

#include "pmu/topdown.h"

extern const struct pmu_formula pmu_formula_sandy_bridge, pmu_formula_skylake, pmu_formula_cove,
	pmu_formula_tremont, pmu_formula_gracemont, pmu_formula_crestmont, pmu_formula_skymont,
	pmu_formula_zen4, pmu_formula_zen5, pmu_formula_zen4_level2, pmu_formula_zen5_level2;

extern const struct pmu_formula_input pmu_corrections_sunny_cove[], pmu_corrections_golden_cove[];
