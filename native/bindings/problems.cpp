// Bindings for batches of problems. Python checks the lengths of the arrays that change.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "small.hpp"

namespace wm {
namespace {

using Reals = In<double>;
using Maybe = std::optional<Reals>;
using Grid = std::vector<std::vector<nb::ndarray<const double, nb::ndim<2>, nb::device::cpu>>>;

// Python's `Problems`: a view that keeps its arrays alive.
struct HeldProblems : Problems {
  HeldProblems(In<Index> rows, In<Index> starts, Reals linear, Reals bound, In<double, 2> totals,
               bool lowest_level, Reals source_rounding, Reals target_rounding)
      : Problems{Index(starts.size()) - 1,
                 bound.size() > rows.size() ? 2 : 1,
                 Index(totals.shape(1)),
                 rows.data(),
                 starts.data(),
                 linear.data(),
                 bound.data(),
                 totals.data(),
                 lowest_level,
                 source_rounding.data(),
                 target_rounding.data()},
        lists{rows, starts},
        reals{linear, bound, source_rounding, target_rounding},
        held_totals(totals) {
    require(count > 0 && starts(count) == Index(rows.size()) && linear.size() == bound.size() &&
                bound.size() == copies * rows.size() && Index(totals.shape(0)) == count &&
                constraints <= 2,
            "the arrays of the problems disagree in length");
  }
  In<Index> lists[2];
  Reals reals[4];
  In<double, 2> held_totals;
};

const double* data(const Maybe& array) { return array ? array->data() : nullptr; }

Figures* figures(Out<double, 2> table) { return reinterpret_cast<Figures*>(table.data()); }

void start(const HeldProblems& p, const Maybe& guess, const Maybe& sums, const Maybe& ranking,
           Out<double> x, Out<double> anchor, Out<double> gradient) {
  begin(p, data(guess), data(sums), data(ranking), x.data(), anchor.data(), gradient.data());
}

void measure(const HeldProblems& p, Index number, Out<double> x, Out<double> gradient,
             Out<double, 2> table) {
  Problem problem;
  problem.open(p, number, x.data(), gradient.data());
  figures(table)[number] = problem.measure();
}

Blocks blocks_of(const Grid& grid) {
  require(grid.size() == 1 || grid.size() == 2, "a matrix has one block, or two by two");
  Blocks blocks{{}, {}, Index(grid[0].at(0).shape(0))};
  for (std::size_t down = 0; down < grid.size(); ++down) {
    for (std::size_t right = 0; right < grid.size(); ++right) {
      const auto& block = grid[down].at(right);
      require(block.shape(1) == 1 || block.stride(1) == 1, "the rows must be contiguous");
      blocks.values[down][right] = block.data(), blocks.strides[down][right] = block.stride(0);
    }
  }
  return blocks;
}

void stored_values(KernelValues* self, const Grid& blocks, In<Index> places) {
  new (self) KernelValues{blocks_of(blocks), places.data(), nullptr, nullptr};
}

void computed_values(KernelValues* self, const Tiling& tiles, Reals diagonal) {
  require(!tiles.sources.head->starts && tiles.sources.head == tiles.targets.head &&
              Index(diagonal.size()) == tiles.sources.head->rows,
          "rows can be computed only among dense rows");
  new (self) KernelValues{{}, nullptr, &tiles, diagonal.data()};
}

void solve(const HeldProblems& p, const KernelValues& values, In<Index> which, Out<double> x,
           Out<double> anchor, Out<double> gradient, Out<bool> stale, Reals goals, Index max_steps,
           Index exact_rows, bool recompute, bool single, bool single_sums, double seconds,
           Out<Index> steps, Out<std::int8_t> ends, Out<bool> negative_curvature,
           Out<double, 2> table, Out<double> scratch, int threads) {
  require(which.size() > 0, "there is no problem to solve");
  const Many many{values,
                  which.data(),
                  Index(which.size()),
                  x.data(),
                  anchor.data(),
                  gradient.data(),
                  stale.data(),
                  goals.data(),
                  max_steps,
                  exact_rows,
                  recompute,
                  single,
                  single_sums,
                  seconds,
                  steps.data(),
                  reinterpret_cast<End*>(ends.data()),
                  negative_curvature.data(),
                  figures(table),
                  scratch.data(),
                  Index(scratch.size()) / threads / 8 * 8};
  for (Index k = 0; k < many.count; ++k)
    require(scratch_size(values, p.size(many.which[k])) <= many.scratch_size,
            "scratch is too small");
  solve_many(p, many, threads);
}

}  // namespace

void bind_problems(nb::module_& m) {
  m.attr("FIGURES") = sizeof(Figures) / sizeof(double);
  m.attr("TYPICAL_SHARE") = kTypicalShare;
  const auto x = "x"_a.noconvert(), anchor = "anchor"_a.noconvert();
  const auto gradient = "gradient"_a.noconvert(), table = "table"_a.noconvert();
  nb::class_<Tiling>(m, "Tiling");
  const auto first = nb::keep_alive<1, 2>();
  const auto second = nb::keep_alive<1, 3>();
  nb::class_<KernelValues>(m, "KernelValues")
      .def("__init__", stored_values, "blocks"_a.noconvert(), "places"_a.noconvert(), first, second)
      .def("__init__", computed_values, "tiles"_a, "diagonal"_a.noconvert(), first, second)
      .def("scratch_size", scratch_size);
  nb::class_<HeldProblems>(m, "Problems")
      .def(nb::init<In<Index>, In<Index>, Reals, Reals, In<double, 2>, bool, Reals, Reals>())
      .def("begin", start, "guess"_a.none(), "sums"_a.none(), "ranking"_a.none(), x, anchor,
           gradient, ReleaseGil())
      .def("measure", measure, "number"_a, x, gradient, table, ReleaseGil())
      .def("solve_many", solve, "values"_a, "which"_a, x, anchor, gradient, "stale"_a.noconvert(),
           "goals"_a, "max_steps"_a, "exact_rows"_a, "recompute"_a, "single"_a, "single_sums"_a,
           "seconds"_a, "steps"_a.noconvert(), "ends"_a.noconvert(),
           "negative_curvature"_a.noconvert(), table, "scratch"_a.noconvert(), "threads"_a,
           ReleaseGil());
}

}  // namespace wm
