// Each product that leaves out one factor is a product from the left times one from the right.
#include "shapley.hpp"

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

constexpr int L = kLanes<double>, G = kNodeGroup;

// Two neighbouring factors multiply to a parabola in t, which halves the length of the products.
struct Pair {
  Vec<double> terms[3], left[G], moments[2];
};

// Adds to each pair's moments those of the product of all the other pairs, over some nodes.
WM_INLINE void add_nodes(Pair* pairs, Index count, const double* nodes, const double* weights) {
  Vec<double> t[G], running[G];
  const auto value = [&](const Pair* p, int g) WM_INLINED {
    return (p->terms[2] * t[g] + p->terms[1]) * t[g] + p->terms[0];
  };
  WM_EACH(g, G) t[g] = splat(nodes[g]), running[g] = splat(weights[g]);
  for (Pair* p = pairs; p < pairs + count; ++p) {
    WM_EACH(g, G) p->left[g] = running[g], running[g] *= value(p, g);
  }
  WM_EACH(g, G) running[g] = splat(1.0);
  for (Pair* p = pairs + count; p-- > pairs;) {
    Vec<double> level = p->moments[0], slope = p->moments[1];
    WM_EACH(g, G) {
      const Vec<double> others = p->left[g] * running[g];
      level += others, slope += others * t[g];
      running[g] *= value(p, g);
    }
    p->moments[0] = level, p->moments[1] = slope;
  }
}

// Adds the shares of factors u against factors w, of which there is an even number.
WM_INLINE void add_shares(const Products& products, const Vec<double>* u, const Vec<double>* w,
                          Index count, Pair* pairs, Vec<double>* shares) {
  for (Index j = 0; j < count; j += 2) {
    const Vec<double> a = u[j] - w[j], b = u[j + 1] - w[j + 1];
    Pair& p = pairs[j / 2];
    p.terms[0] = w[j] * w[j + 1], p.terms[1] = a * w[j + 1] + b * w[j], p.terms[2] = a * b;
    p.moments[0] = p.moments[1] = Vec<double>{};
  }
  for (Index q = 0; q < products.node_count; q += G) {
    add_nodes(pairs, count / 2, products.nodes + q, products.weights + q);
  }
  for (Index j = 0; j < count; j += 2) {
    const Pair& p = pairs[j / 2];
    const Vec<double> joint = p.terms[2] * p.moments[1];
    shares[j] += (u[j] - w[j]) * w[j + 1] * p.moments[0] + joint;
    shares[j + 1] += (u[j + 1] - w[j + 1]) * w[j] * p.moments[0] + joint;
  }
}

}  // namespace

void product_shares(const Products& p, double* out, int threads) {
  const Index count = round_up(p.factors, 2), room = (p.others + 2) * count;
  const Buffer<Vec<double>> scratch(threads * room);
  const Buffer<Pair> pairs(threads * count / 2);
  parallel_for(p.vectors / L, threads, [&](Index job, int seat) {
    [[maybe_unused]] const FlushToZero guard;
    Vec<double>*const own = scratch + seat * room, *shares = own + count, *others = shares + count;
    const auto place = [&](Index row, Index j) {
      return (row * p.factors + j) * p.vectors + job * L;
    };
    const auto gather = [&](const double* from, Index row, Vec<double>* to) {
      to[count - 1] = splat(1.0);
      for (Index j = 0; j < p.factors; ++j) to[j] = load(from + place(row, j));
    };
    for (Index b = 0; b < p.others; ++b) gather(p.background, b, others + b * count);
    for (Index row = 0; row < p.rows; ++row) {
      gather(p.own, row, own);
      for (Index j = 0; j < count; ++j) shares[j] = Vec<double>{};
      for (Index b = 0; b < p.others; ++b) {
        add_shares(p, own, others + b * count, count, pairs + seat * count / 2, shares);
      }
      for (Index j = 0; j < p.factors; ++j) store(out + place(row, j), shares[j]);
    }
  });
}

}  // namespace wm::WM_ISA
