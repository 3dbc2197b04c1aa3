// Shapley values of products, by quadrature.
#pragma once

#include "dispatch.hpp"
#include "pool.hpp"

namespace wm {

// Nodes that are taken together. Their number is a multiple of this.
constexpr Index kNodeGroup = 5;

// `own` has the shape (rows, factors, vectors) and `background` (others, factors, vectors), where
// the number of vectors is a multiple of 8.
struct Products {
  const double *own, *background, *nodes, *weights;
  Index rows, others, factors, vectors, node_count;
};

// With u from `own` and w from `background`, out[row, j, vector] is the sum over the others and the
// nodes t of weight * (u_j - w_j) * the product over l != j of (t u_l + (1 - t) w_l).
WM_DECLARE(void product_shares(const Products& products, double* out, int threads);)

}  // namespace wm
