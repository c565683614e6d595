/*
 * The vendor's top-down tree for one type of core. Its nodes are the metrics of the groups
 * TopdownL1 to TopdownL6, or AMD's PipelineL1 and PipelineL2, and a child is in a group that is
 * named after its parent.
 */
#pragma once

#include "measured.h"

#define NO_NODE (-1)

struct node {
	struct pmu_catalog_metric definition;
	unsigned level;
	int parent;            /* or NO_NODE */
	struct metric *metric; /* NULL unless it is being measured */
	double share, error;   /* NaN if it has no value */
	enum flag flag;
};

struct node_tree {
	struct view view;
	unsigned n, deepest; /* in the vendor's tree */
	struct node *nodes;  /* parents before their children */
	unsigned levels;     /* that were measured */
	int bottleneck;      /* or NO_NODE */
};

/* The tree is empty if the core's catalog has none. */
int node_tree_open(struct node_tree *tree, struct measurement *measurement, unsigned type,
		   struct error *error);
void node_tree_close(struct node_tree *tree);

/* Measures the nodes down to @level from now on; with @flagged_only, just those of flagged parents.
 */
void node_tree_want(struct node_tree *tree, struct measurement *measurement, unsigned level,
		    bool flagged_only, struct bundles *bundles);

void node_tree_evaluate(struct node_tree *tree, const struct measurement *measurement);

/* NULL if its nodes can be compared, else why not and what to do. */
const char *node_tree_problem(const struct node_tree *tree);

/* The flag of a node that has no threshold of the vendor's. */
bool share_stands_out(const char *name, double share);
