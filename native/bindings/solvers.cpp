// Bindings for choosing and solving working sets.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "arrays.hpp"
#include "problems.hpp"
#include "selection.hpp"

namespace wm {
namespace {

// Python's `Variables`: a view that keeps its arrays alive.
struct HeldVariables : Variables {
  HeldVariables(Out<double> x, Out<double> gradient, In<double> lower, In<double> upper,
                std::optional<In<std::uint8_t>> group)
      : Variables{Index(x.size()), x.data(),     gradient.data(),
                  lower.data(),    upper.data(), group ? group->data() : nullptr},
        held{x, gradient, lower, upper, group} {
    require(gradient.size() == x.size() && lower.size() == x.size() && upper.size() == x.size() &&
                (!group || group->size() == x.size()),
            "the arrays of variables differ in length");
  }
  std::tuple<Out<double>, Out<double>, In<double>, In<double>, std::optional<In<std::uint8_t>>>
      held;
};

// Python's `WorkingSet`: a copy of the `chosen` variables, with their gradients less each group's
// `middles`. Their matrix gains a border of zeros, which is the row of a `slack` variable.
class HeldWorkingSet : public WorkingSet {
 public:
  template <class T>
  HeldWorkingSet(Out<T, 2> values, const HeldVariables& all, In<Index> chosen,
                 const std::array<double, 2>& middles, bool slack)
      : WorkingSet{values.data(), Index(values.shape(1)), sizeof(T) == 4, {}, nullptr},
        held_(values),
        all_(all),
        chosen_(chosen.data(), chosen.data() + chosen.size()) {
    const Index count = chosen.size(), size = count + slack;
    require(Index(values.shape(0)) > count && stride > count && stride * sizeof(T) % 64 == 0 &&
                count > 0,
            "the working set's matrix has the wrong shape");
    T* row = values.data();
    for (Index r = 0; r < count; ++r, row += stride) std::fill(row + count, row + stride, T(0));
    std::fill(row, row + stride, T(0));
    reals_.resize(4 * size), groups_.resize(size);
    double *x = reals_.data(), *gradient = x + size, *lower = gradient + size,
           *upper = lower + size;
    upper[size - 1] = std::numeric_limits<double>::infinity(), lower[size - 1] = -upper[size - 1];
    for (Index c = 0; c < count; ++c) {
      const Index i = chosen_[c];
      groups_[c] = all.group ? all.group[i] : 0;
      x[c] = all.x[i], lower[c] = all.lower[i], upper[c] = all.upper[i];
      gradient[c] = all.gradient[i] - middles[groups_[c]];
    }
    variables = {size, x, gradient, lower, upper, all.group ? groups_.data() : nullptr};
  }

  // Copies x back, and returns the variables that this changed, with their moves.
  auto commit() {
    std::vector<Index> moved(chosen_.size());
    std::vector<double> moves(chosen_.size());
    std::size_t count = 0;
    for (std::size_t c = 0; c < chosen_.size(); ++c) {
      const Index i = moved[count] = chosen_[c];
      moves[count] = variables.x[c] - all_.x[i];
      count += moves[count] != 0, all_.x[i] = variables.x[c];
    }
    moved.resize(count), moves.resize(count);
    return std::make_tuple(to_numpy(std::move(moved)), to_numpy(std::move(moves)));
  }

 private:
  nb::ndarray<> held_;
  Variables all_;
  std::vector<Index> chosen_;
  std::vector<double> reals_;
  std::vector<std::uint8_t> groups_;
};

// Returns the sum of abs(move) u over the rows of the moved variables, and the norm of move u v.
std::tuple<double, double> move_lengths(In<Index> rows, In<Index> moved, In<double> moves,
                                        In<double> u, In<double> v) {
  require(moved.size() == moves.size(), "there must be one move per variable");
  double sum = 0, squares = 0;
  for (std::size_t k = 0; k < moved.size(); ++k) {
    const Index row = rows(moved(k));
    const double size = std::abs(moves(k)) * u(row);
    sum += size, squares += size * v(row) * size * v(row);
  }
  return {sum, std::sqrt(squares)};
}

// gradient[i] += values[spread[i]], or values[i].
void add_to_gradient(const HeldVariables& v, In<double> values, std::optional<In<Index>> spread) {
  require(Index(spread ? spread->size() : values.size()) == v.size,
          "the values have the wrong length");
  const Span places{spread ? spread->data() : nullptr, v.size};
  const double* from = values.data();
  for (Index i = 0; i < v.size; ++i) v.gradient[i] += from[places[i]];
}

// Returns the steps taken, whether the goal was reached, and whether curvature was negative.
template <bool ActiveSet>
std::tuple<Index, bool, bool> solve(const HeldWorkingSet& set, double goal, Index max_steps) {
  require(!(ActiveSet && set.single), "the active-set method needs a float64 matrix");
  const Outcome found = (ActiveSet ? WM_CHOSEN(active_set) : WM_CHOSEN(smo))(set, goal, max_steps);
  return {found.steps, found.reached, found.negative_curvature};
}

void kkt_slack(const HeldVariables& variables, const Extremes& limits, Out<double> out) {
  require(Index(out.size()) == variables.size, "the result has the wrong length");
  const double flat[] = {limits[0][0], limits[0][1], limits[1][0], limits[1][1]};
  WM_CHOSEN(find_kkt_slack)(variables, flat, out.data());
}

auto select(const HeldVariables& variables, const Extremes& extremes, In<Index> kept, Index count) {
  require(Index(kept.size()) <= count, "more variables are kept than fit in the working set");
  std::vector<Index> chosen;
  {
    const nb::gil_scoped_release released;
    chosen = select_working_set(variables, extremes, kept.data(), kept.size(), count);
  }
  return to_numpy(std::move(chosen));
}

}  // namespace

void bind_solvers(nb::module_& m) {
  nb::class_<HeldVariables>(m, "Variables")
      .def(nb::init<Out<double>, Out<double>, In<double>, In<double>,
                    std::optional<In<std::uint8_t>>>(),
           "x"_a.noconvert(), "gradient"_a.noconvert(), "lower"_a, "upper"_a, "group"_a.none())
      .def("extremes",
           [](const HeldVariables& v, bool unconstrained) { return extremes_of(v, unconstrained); })
      .def("settle", [](const HeldVariables& v) { settle(v); })
      .def("add_to_gradient", add_to_gradient, "values"_a, "spread"_a.none())
      .def(
          "mark_free",
          [](const HeldVariables& v, Out<bool> out) {
            require(Index(out.size()) == v.size, "the result has the wrong length");
            return WM_CHOSEN(mark_free)(v, out.data());
          },
          "out"_a.noconvert())
      .def("kkt_slack", kkt_slack, "limits"_a, "out"_a.noconvert())
      .def("select", select);
  m.def("move_lengths", move_lengths);
  const auto matrix = "matrix"_a.noconvert();
  nb::class_<HeldWorkingSet>(m, "WorkingSet")
      .def(nb::init<Out<float, 2>, const HeldVariables&, In<Index>, const std::array<double, 2>&,
                    bool>(),
           matrix, "variables"_a, "chosen"_a, "middles"_a, "slack"_a, nb::keep_alive<1, 3>())
      .def(nb::init<Out<double, 2>, const HeldVariables&, In<Index>, const std::array<double, 2>&,
                    bool>(),
           matrix, "variables"_a, "chosen"_a, "middles"_a, "slack"_a, nb::keep_alive<1, 3>())
      .def("commit", &HeldWorkingSet::commit)
      .def("smo", solve<false>, ReleaseGil())
      .def("active_set", solve<true>, ReleaseGil());
}

}  // namespace wm
