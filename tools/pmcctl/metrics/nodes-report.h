/* The vendor's top-down tree as JSON, and drawn. */
#pragma once

#include "nodes.h"

/* Adds "nodes" and "explanation". */
void node_tree_add_json(json_object *topdown, const struct node_tree *tree);

void node_tree_print(const struct node_tree *tree, FILE *stream);

/* The bottleneck and the vendor's explanation of it, or why there is none. */
void node_tree_print_conclusion(const struct node_tree *tree, FILE *stream);
