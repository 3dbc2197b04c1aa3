// The loops of the linear machines. Python checks the lengths of the arrays.
#include "linear.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"

namespace wm {
namespace {

using Reals = In<double>;
// (matrix, row numbers or None, bias)
using DesignParts = std::tuple<const HeldMatrix*, std::optional<In<Index>>, double>;
// (targets, costs, epsilon, slope, cap, one_sided)
using LossParts = std::tuple<Reals, Reals, double, double, double, bool>;

Design design_of(const DesignParts& parts) {
  const auto& [matrix, rows, bias] = parts;
  return {*matrix, rows ? Span{rows->data(), Index(rows->size())} : Span{nullptr, matrix->rows},
          bias};
}

Loss loss_of(const LossParts& parts) {
  const auto& [targets, costs, epsilon, slope, cap, one_sided] = parts;
  require(targets.size() == costs.size(), "there must be one cost per target");
  return {targets.data(), costs.data(), Index(costs.size()), epsilon, slope, cap, one_sided};
}

void products(const DesignParts& design, Reals weights, Out<double> out, int threads) {
  require(Index(weights.size()) == design_of(design).matrix.width + 1, "wrong number of weights");
  WM_CHOSEN(row_products)(design_of(design), weights.data(), out.data(), threads);
}

void norms(const DesignParts& design, Out<double> out, int threads) {
  WM_CHOSEN(row_norms)(design_of(design), out.data(), threads);
}

void sum(const DesignParts& design, Reals factors, bool squares, Out<double> out, int threads) {
  require(Index(factors.size()) == design_of(design).rows.size, "wrong number of factors");
  WM_CHOSEN(row_sum)(design_of(design), factors.data(), squares, out.data(), threads);
}

void gram(const DesignParts& design, Reals factors, Out<double, 2> out, int threads) {
  require(Index(factors.size()) == design_of(design).rows.size, "wrong number of factors");
  WM_CHOSEN(add_gram)(design_of(design), factors.data(), out.data(), threads);
}

void count(const HeldMatrix& matrix, Out<Index> counts, int threads) {
  WM_CHOSEN(count_entries)(matrix, counts.data(), threads);
}

void copy(const HeldMatrix& matrix, In<Index> starts, nb::ndarray<nb::c_contig> values,
          Out<std::int32_t> columns, int threads) {
  WM_CHOSEN(copy_entries)(matrix, starts.data(), values.data(), columns.data(), threads);
}

void multipliers(const LossParts& loss, Reals residuals, Out<double> out, Out<bool> curved,
                 int threads) {
  WM_CHOSEN(multipliers_at)(loss_of(loss), residuals.data(), out.data(), curved.data(), threads);
}

std::tuple<double, double> slope(const LossParts& loss, Reals residuals, Reals change,
                                 double step) {
  const Slope found = WM_CHOSEN(slope_at)(loss_of(loss), residuals.data(), change.data(), step);
  return {found.pull, found.curvature};
}

std::tuple<double, double, double, double> gaps(const LossParts& loss, Reals scores, Reals beta) {
  const Gaps found = WM_CHOSEN(row_gaps)(loss_of(loss), scores.data(), beta.data());
  return {found.loss, found.gap, found.rise, found.fall};
}

Index passes(const DesignParts& design, const LossParts& loss, Reals norms, Out<double> beta,
             Out<double> weights, Out<Index> active, Index visits, double goal, double rho,
             double slack, std::uint64_t seed) {
  const Descent job{
      norms.data(), beta.data(), weights.data(), active.data(), Index(active.size()), visits,
      goal,         rho,         slack,          seed};
  return WM_CHOSEN(descend)(design_of(design), loss_of(loss), job);
}

Index passes_joint(const DesignParts& design, const LossParts& loss, Reals norms,
                   Out<double, 2> shares, Out<double, 2> weights, Out<Index> active, Index visits,
                   double goal, double slack, std::uint64_t seed) {
  const Descent job{norms.data(),
                    shares.data(),
                    weights.data(),
                    active.data(),
                    Index(active.size()),
                    visits,
                    goal,
                    0,
                    slack,
                    seed};
  return WM_CHOSEN(descend_joint)(design_of(design), loss_of(loss), job, shares.shape(1));
}

void passes_l1(const HeldMatrix& columns, Reals factors, Reals gradient, Reals penalties,
               Out<double> weights, Out<double> change, int count) {
  WM_CHOSEN(descend_l1)(columns, factors.data(), gradient.data(), penalties.data(), weights.data(),
                        change.data(), count);
}

}  // namespace

void bind_linear(nb::module_& m) {
  const auto out = "out"_a.noconvert();
  m.def("row_products", products, "design"_a, "weights"_a, out, "threads"_a, ReleaseGil());
  m.def("row_norms", norms, "design"_a, out, "threads"_a, ReleaseGil());
  m.def("row_sum", sum, "design"_a, "factors"_a, "squares"_a, out, "threads"_a, ReleaseGil());
  m.def("add_gram", gram, "design"_a, "factors"_a, out, "threads"_a, ReleaseGil());
  m.def("count_entries", count, "matrix"_a, out, "threads"_a, ReleaseGil());
  m.def("copy_entries", copy, "matrix"_a, "starts"_a, "values"_a.noconvert(),
        "columns"_a.noconvert(), "threads"_a, ReleaseGil());
  m.def("multipliers_at", multipliers, "loss"_a, "residuals"_a, out, "curved"_a.noconvert(),
        "threads"_a, ReleaseGil());
  m.def("slope_at", slope, ReleaseGil());
  m.def("row_gaps", gaps, ReleaseGil());
  m.def("descend", passes, "design"_a, "loss"_a, "norms"_a, "multipliers"_a.noconvert(),
        "weights"_a.noconvert(), "active"_a.noconvert(), "visits"_a, "goal"_a, "rho"_a, "slack"_a,
        "seed"_a, ReleaseGil());
  m.def("descend_joint", passes_joint, "design"_a, "loss"_a, "norms"_a, "shares"_a.noconvert(),
        "weights"_a.noconvert(), "active"_a.noconvert(), "visits"_a, "goal"_a, "slack"_a, "seed"_a,
        ReleaseGil());
  m.def("descend_l1", passes_l1, "columns"_a, "factors"_a, "gradient"_a, "penalties"_a,
        "weights"_a.noconvert(), "change"_a.noconvert(), "passes"_a, ReleaseGil());
}

}  // namespace wm
