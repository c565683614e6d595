#include "nodes-report.h"

#include <math.h>
#include <string.h>

#include "report.h"

#define NAME_WIDTH 46
#define BRANCH_WIDTH 3

static const char *explanation(const struct node *node)
{
	return *node->definition.description ? node->definition.description
					     : node->definition.brief;
}

static void add_children(json_object *nodes, const struct node_tree *tree, int parent)
{
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->n; node++) {
		json_object *entry;

		if (node->parent != parent || !node->metric)
			continue;
		entry = json_add_object(nodes, NULL);
		json_add_text(entry, "name", node->definition.name);
		json_add_text(entry, "parent",
			      parent == NO_NODE ? NULL : tree->nodes[parent].definition.name);
		json_add_number(entry, "level", node->level);
		json_add_real(entry, "value", node->share);
		json_add_real(entry, "error", node->error);
		json_add_bool(entry, "flagged", node->flag == FLAG_RAISED);
		json_add_text(entry, "reason",
			      isnan(node->share) ? node->metric->result.reason : NULL);
		add_children(nodes, tree, (int)(node - tree->nodes));
	}
}

void node_tree_add_json(json_object *topdown, const struct node_tree *tree)
{
	add_children(json_add_array(topdown, "nodes"), tree, NO_NODE);
	json_add_text(topdown, "explanation",
		      tree->bottleneck == NO_NODE ? NULL
						  : explanation(&tree->nodes[tree->bottleneck]));
}

static int next_child(const struct node_tree *tree, int parent, int after)
{
	for (int i = after + 1; i < (int)tree->n; i++)
		if (tree->nodes[i].parent == parent && tree->nodes[i].metric)
			return i;
	return NO_NODE;
}

static void print_node(const struct node_tree *tree, int index, const char *indent, FILE *stream)
{
	const struct node *node = &tree->nodes[index];
	bool flagged = node->flag == FLAG_RAISED && !node_tree_problem(tree);
	bool bold = flagged && stream_takes_color(stream);

	fprintf(stream, "%s%s%-*s", indent, bold ? "\033[1m" : "", NAME_WIDTH - (int)strlen(indent),
		node->definition.name);
	/* A share that rounds to zero from below would print as -0.0. */
	if (isnan(node->share))
		fprintf(stream, "%7s  %s", "-", node->metric->result.reason);
	else
		fprintf(stream, "%6.1f%%", fabs(node->share) < 0.0005 ? 0 : 100 * node->share);
	fprintf(stream, "%s%s%s\n", flagged ? "  flagged" : "",
		index == tree->bottleneck ? " <-" : "", bold ? "\033[0m" : "");
}

static void print_children(const struct node_tree *tree, int parent, const char *stem, FILE *stream)
{
	for (int child = next_child(tree, parent, NO_NODE), next; child != NO_NODE; child = next) {
		bool is_root = parent == NO_NODE;

		next = next_child(tree, parent, child);
		print_node(tree, child,
			   is_root ? "" : CELL("%s%c- ", stem, next == NO_NODE ? '`' : '|'),
			   stream);
		print_children(
			tree, child,
			is_root ? ""
				: CELL("%s%-*s", stem, BRANCH_WIDTH, next == NO_NODE ? "" : "|"),
			stream);
	}
}

void node_tree_print(const struct node_tree *tree, FILE *stream)
{
	print_children(tree, NO_NODE, "", stream);
}

void node_tree_print_conclusion(const struct node_tree *tree, FILE *stream)
{
	const struct node *node;
	unsigned n_unknown = 0;

	if (tree->bottleneck == NO_NODE) {
		fputs("\nNo conclusion: no share of level 1 is known to lead by more than the "
		      "error; "
		      "try --cpu, or -r 5.\n",
		      stream);
		return;
	}
	node = &tree->nodes[tree->bottleneck];
	fprintf(stream, "\nBottleneck: %s, %.1f%%, to within %.1f points.\n", node->definition.name,
		100 * node->share, ceil(1000 * node->error) / 10);
	print_wrapped(stream, "  ", explanation(node));
	for (const struct node *rival = tree->nodes; rival < tree->nodes + tree->n; rival++)
		n_unknown += rival->parent == node->parent && rival->metric && isnan(rival->share);
	if (n_unknown)
		fprintf(stream, "It could not be compared with %u node%s beside it.\n", n_unknown,
			plural(n_unknown));
}
