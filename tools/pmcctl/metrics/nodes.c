#include "nodes.h"

#include <math.h>
#include <string.h>

#include "pmu/uarch.h"

/* Retiring is useful work, so it stands out only when there is little else. */
#define NOTABLE_RETIRING 0.7

static bool is_retiring(const char *name)
{
	return strcmp(name, "retiring") == 0 || strcmp(name, "tma_retiring") == 0;
}

bool share_stands_out(const char *name, double share)
{
	return share > (is_retiring(name) ? NOTABLE_RETIRING : SMALLEST_BOTTLENECK);
}

static int find_parent(const struct node_tree *tree, const struct pmu_catalog_metric *child,
		       unsigned level)
{
	for (unsigned i = 0; i < tree->n; i++)
		if (tree->nodes[i].level == level - 1 &&
		    pmu_metric_in_group(child, CELL("%s_group", tree->nodes[i].definition.name)))
			return (int)i;
	return NO_NODE;
}

static void add_level(struct node_tree *tree, unsigned level)
{
	char intel[CELL_SIZE], amd[CELL_SIZE];
	struct node node = { .level = level, .share = NAN };

	cell_format(intel, "TopdownL%u", level);
	cell_format(amd, "PipelineL%u", level);
	for (unsigned i = 0; metric_set_definition(&tree->view.set, i, &node.definition); i++) {
		if (!pmu_metric_in_group(&node.definition, intel) &&
		    !pmu_metric_in_group(&node.definition, amd))
			continue;
		node.parent = find_parent(tree, &node.definition, level);
		/* Some tables put the slots themselves, or the IPC, among the shares of level 1. */
		if ((level > 1 && node.parent == NO_NODE) || strstr(node.definition.name, "_info_"))
			continue;
		tree->nodes = must_have(reallocarray(tree->nodes, tree->n + 1, sizeof(node)));
		tree->nodes[tree->n++] = node;
		tree->deepest = level;
	}
}

static bool is_blind_to_sibling(const struct pmu_core *core)
{
	return core->uarch->by_counters && core->uarch->by_counters->blind_to_sibling;
}

int node_tree_open(struct node_tree *tree, struct measurement *measurement, unsigned type,
		   struct error *error)
{
	int r;

	*tree = (struct node_tree){ .bottleneck = NO_NODE };
	r = view_open(&tree->view, measurement, BIT(type), true, error);
	/* The formulas for SMT on these cores need root. As at level 1, a busy sibling is flagged.
	 */
	tree->view.set.ignores_smt = is_blind_to_sibling(tree->view.set.scope.core);
	for (unsigned level = 1; r == 0 && level <= MAX_TOPDOWN_LEVEL; level++)
		add_level(tree, level);
	return r;
}

void node_tree_close(struct node_tree *tree)
{
	view_close(&tree->view);
	free(tree->nodes);
	*tree = (struct node_tree){ .bottleneck = NO_NODE };
}

void node_tree_want(struct node_tree *tree, struct measurement *measurement, unsigned level,
		    bool flagged_only, struct bundles *bundles)
{
	struct view *view = &tree->view;

	for (struct node *node = tree->nodes; node < tree->nodes + tree->n; node++) {
		if (node->metric || node->level > level ||
		    (flagged_only && node->level > 1 &&
		     tree->nodes[node->parent].flag != FLAG_RAISED))
			continue;
		node->metric = metric_set_show(&view->set, &node->definition);
		tree->levels = MAX(tree->levels, node->level);
		view_want(view, measurement, node->metric, bundles);
		for (unsigned i = 0; i < node->metric->threshold.n_inputs; i++) {
			struct metric *named =
				metric_set_find(&view->set, node->metric->threshold.inputs[i]);

			if (named)
				view_want(view, measurement, named, bundles);
		}
	}
}

const char *node_tree_problem(const struct node_tree *tree)
{
	return tree->view.counts.not_combinable;
}

/* Whether @node is ahead of each sibling that could be the bottleneck instead. */
static bool leads(const struct node_tree *tree, const struct node *node)
{
	for (const struct node *rival = tree->nodes; rival < tree->nodes + tree->n; rival++) {
		double error = (node->error + rival->error) / 2;

		if (rival == node || rival->parent != node->parent ||
		    is_retiring(rival->definition.name))
			continue;
		/* At level 1 a share without a value could be most of the slots. */
		if (isnan(rival->share) && node->level == 1)
			return false;
		/* A share that is clearly larger and yet not flagged is normal, says the vendor. */
		if (isnan(rival->share) || (rival->flag != FLAG_RAISED &&
					    conclusion_follows(rival->share, node->share, error)))
			continue;
		if (!conclusion_follows(node->share, rival->share, error))
			return false;
	}
	return node->share > node->error;
}

/* At level 1 the largest stall, as in the built-in breakdown; below, the largest that is flagged.
 */
static int worst_child(const struct node_tree *tree, int parent)
{
	int worst = NO_NODE, retiring = NO_NODE;

	for (unsigned i = 0; i < tree->n; i++) {
		const struct node *node = &tree->nodes[i];

		if (node->parent != parent || isnan(node->share))
			continue;
		if (is_retiring(node->definition.name))
			retiring = (int)i;
		else if ((parent == NO_NODE ? node->share > SMALLEST_BOTTLENECK
					    : node->flag == FLAG_RAISED) &&
			 (worst == NO_NODE || node->share > tree->nodes[worst].share))
			worst = (int)i;
	}
	return worst == NO_NODE ? retiring : worst;
}

void node_tree_evaluate(struct node_tree *tree, const struct measurement *measurement)
{
	int next;

	view_evaluate(&tree->view, measurement);
	for (struct node *node = tree->nodes; node < tree->nodes + tree->n; node++) {
		if (!node->metric)
			continue;
		node->share = node->metric->result.value;
		/* Nodes come from different passes, so a share is no surer than those are alike. */
		node->error = node->metric->result.error + fabs(node->share) * tree->view.drift;
		node->flag = node->metric->flag;
		if (node->flag == FLAG_UNKNOWN && !isnan(node->share))
			node->flag = share_stands_out(node->definition.name, node->share) &&
						     (node->level == 1 ||
						      tree->nodes[node->parent].flag == FLAG_RAISED)
					     ? FLAG_RAISED
					     : FLAG_CLEAR;
	}
	tree->view.sibling_doubt &= tree->view.set.ignores_smt;
	tree->bottleneck = NO_NODE;
	while (!node_tree_problem(tree) &&
	       (next = worst_child(tree, tree->bottleneck)) != NO_NODE &&
	       leads(tree, &tree->nodes[next]))
		tree->bottleneck = next;
}
