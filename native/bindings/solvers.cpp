// Bindings for choosing and solving working sets.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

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

// Python's `WorkingSet`: a view that keeps its matrix alive.
struct HeldWorkingSet : WorkingSet {
  template <class T>
  HeldWorkingSet(In<T, 2> values, const HeldVariables& held_variables)
      : WorkingSet{const_cast<T*>(values.data()), Index(values.shape(1)), sizeof(T) == 4,
                   held_variables, nullptr},
        held(values) {
    require(Index(values.shape(0)) >= variables.size && stride >= variables.size &&
                stride * sizeof(T) % 64 == 0 && variables.size > 0,
            "the working set's matrix has the wrong shape");
  }
  nb::ndarray<nb::ro> held;
};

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
      .def("kkt_slack", kkt_slack, "limits"_a, "out"_a.noconvert())
      .def("select", select);
  const auto matrix = "matrix"_a.noconvert();
  nb::class_<HeldWorkingSet>(m, "WorkingSet")
      .def(nb::init<In<float, 2>, const HeldVariables&>(), matrix, "variables"_a,
           nb::keep_alive<1, 3>())
      .def(nb::init<In<double, 2>, const HeldVariables&>(), matrix, "variables"_a,
           nb::keep_alive<1, 3>())
      .def("smo", solve<false>, ReleaseGil())
      .def("active_set", solve<true>, ReleaseGil());
}

}  // namespace wm
