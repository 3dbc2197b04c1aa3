// Bindings for choosing and solving blocks of variables.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <limits>

#include "arrays.hpp"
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

template <class T>
std::tuple<Index, bool, bool> run(Outcome (*solver)(const Block&, double, Index), In<T, 2> matrix,
                                  const Variables& variables, double goal, Index max_steps) {
  const Index stride = matrix.shape(1);
  require(Index(matrix.shape(0)) >= variables.size && stride >= variables.size &&
              stride * sizeof(T) % 64 == 0 && variables.size > 0,
          "the block's matrix has the wrong shape");
  const Outcome outcome =
      solver({matrix.data(), stride, sizeof(T) == 4, variables}, goal, max_steps);
  return {outcome.steps, outcome.reached, outcome.negative_curvature};
}

template <class T>
auto take_pair_steps(In<T, 2> matrix, const HeldVariables& variables, double goal, Index steps) {
  return run(WM_CHOSEN(pair_steps), matrix, variables, goal, steps);
}

auto take_pivot_steps(In<double, 2> matrix, const HeldVariables& variables, double goal,
                      Index steps) {
  return run(WM_CHOSEN(pivot_steps), matrix, variables, goal, steps);
}

Extremes extremes(const HeldVariables& variables) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Extremes found{{{kInfinity, -kInfinity}, {kInfinity, -kInfinity}}};
  for (int group = 0; group < (variables.group ? 2 : 1); ++group) {
    WM_CHOSEN(find_extremes)(variables, group, found[group].data());
  }
  return found;
}

auto select(const HeldVariables& variables, const Extremes& extremes, In<Index> kept, Index count) {
  require(Index(kept.size()) <= count, "more variables are kept than fit in the block");
  std::vector<Index> block;
  {
    const nb::gil_scoped_release released;
    block = select_block(variables, extremes, kept.data(), kept.size(), count);
  }
  return to_numpy(std::move(block));
}

}  // namespace

void bind_blocks(nb::module_& m) {
  nb::class_<HeldVariables>(m, "Variables")
      .def(nb::init<Out<double>, Out<double>, In<double>, In<double>,
                    std::optional<In<std::uint8_t>>>(),
           "x"_a.noconvert(), "gradient"_a.noconvert(), "lower"_a, "upper"_a, "group"_a.none())
      .def("extremes", extremes)
      .def("select", select);
  const auto matrix = "matrix"_a.noconvert();
  m.def("pair_steps", take_pair_steps<float>, matrix, "variables"_a, "goal"_a, "max_steps"_a,
        ReleaseGil());
  m.def("pair_steps", take_pair_steps<double>, matrix, "variables"_a, "goal"_a, "max_steps"_a,
        ReleaseGil());
  m.def("pivot_steps", take_pivot_steps, matrix, "variables"_a, "goal"_a, "max_steps"_a,
        ReleaseGil());
}

}  // namespace wm
