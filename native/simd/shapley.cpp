// Each product that leaves out one factor is a product from the left times one from the right.
#include "shapley.hpp"

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

constexpr int L = kLanes<double>, G = kNodeGroup;

// What a thread keeps for each factor.
struct Factor {
  Vec<double> own, other, change, share, left[G];
};

WM_INLINE void add_nodes(Factor* factors, Index count, const double* nodes, const double* weights) {
  Vec<double> t[G], running[G];
  WM_EACH(g, G) t[g] = splat(nodes[g]), running[g] = splat(weights[g]);
  for (Factor* f = factors; f < factors + count; ++f) {
    const Vec<double> other = f->other, change = f->change;
    WM_EACH(g, G) f->left[g] = running[g], running[g] *= other + t[g] * change;
  }
  WM_EACH(g, G) running[g] = splat(1.0);
  for (Factor* f = factors + count; f-- > factors;) {
    const Vec<double> other = f->other, change = f->change;
    Vec<double> integral = f->left[0] * running[0];
    WM_EACH(g, G - 1) integral += f->left[g + 1] * running[g + 1];
    WM_EACH(g, G) running[g] *= other + t[g] * change;
    f->share += integral * change;
  }
}

}  // namespace

void product_shares(const Products& p, double* out, int threads) {
  const Index size = p.factors * p.vectors;
  const Buffer<Factor> scratch(threads * p.factors);
  // Neighbouring jobs share their part of the background, which then stays in the cache.
  parallel_for(p.vectors / 8 * p.rows, threads, [&](Index job, int seat) {
    [[maybe_unused]] const FlushToZero guard;
    Factor* const factors = scratch + seat * p.factors;
    const Index row = job % p.rows, first = job / p.rows * 8;
    for (Index vector = first; vector < first + 8; vector += L) {
      for (Index j = 0; j < p.factors; ++j) {
        factors[j].own = load(p.own + row * size + j * p.vectors + vector);
        factors[j].share = Vec<double>{};
      }
      for (Index b = 0; b < p.others; ++b) {
        const double* others = p.background + b * size + vector;
        for (Index j = 0; j < p.factors; ++j) {
          if (b + 1 < p.others) __builtin_prefetch(others + size + j * p.vectors);
          factors[j].other = load(others + j * p.vectors);
          factors[j].change = factors[j].own - factors[j].other;
        }
        for (Index q = 0; q < p.node_count; q += G) {
          add_nodes(factors, p.factors, p.nodes + q, p.weights + q);
        }
      }
      for (Index j = 0; j < p.factors; ++j) {
        store(out + row * size + j * p.vectors + vector, factors[j].share);
      }
    }
  });
}

}  // namespace wm::WM_ISA
