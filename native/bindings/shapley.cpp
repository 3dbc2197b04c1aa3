// The binding for Shapley values of products.
#include "shapley.hpp"

#include "arrays.hpp"

namespace wm {
namespace {

void product_shares(In<double, 3> own, In<double, 3> background, In<double> nodes,
                    In<double> weights, Out<double, 3> out, int threads) {
  const Index factors = own.shape(1), vectors = own.shape(2), count = nodes.size();
  require(Index(background.shape(1)) == factors && Index(background.shape(2)) == vectors &&
              out.size() == own.size() && vectors % 8 == 0,
          "the factors or the result have the wrong shape");
  require(count % kNodeGroup == 0 && weights.size() == nodes.size(), "wrong number of nodes");
  const Index rows = own.shape(0), others = background.shape(0);
  const Products products{own.data(), background.data(), nodes.data(), weights.data(), rows,
                          others,     factors,           vectors,      count};
  WM_CHOSEN(product_shares)(products, out.data(), threads);
}

}  // namespace

void bind_shapley(nb::module_& m) {
  m.attr("NODE_GROUP") = kNodeGroup;
  m.def("product_shares", product_shares, "own"_a, "background"_a, "nodes"_a, "weights"_a,
        "out"_a.noconvert(), "threads"_a, ReleaseGil());
}

}  // namespace wm
