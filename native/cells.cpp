#include "cells.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <numeric>
#include <vector>

namespace wm {
namespace {

// The most targets that a thread takes at a time.
constexpr Index kShare = 1024;

// Places in a list of rows, sorted by cell. Those of cell c begin at starts[c].
struct ByCell {
  std::vector<Index> places, starts;

  ByCell(Span rows, const RowCells& cells) : places(rows.size), starts(cells.count + 2) {
    for (Index i = 0; i < rows.size; ++i) ++starts[cells.of_row[rows[i]] + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index i = 0; i < rows.size; ++i) places[starts[cells.of_row[rows[i]] + 1]++] = i;
  }
};

struct Share {
  Index cell, first, end;
};

}  // namespace

void sum_near(const Tiling& tiling, const RowCells& cells, const double* coefficients,
              double* out) {
  const ByCell sources(tiling.sources.rows, cells), targets(tiling.targets.rows, cells);
  std::vector<Share> shares;
  for (Index cell = 0; cell < cells.count; ++cell) {
    const Index end = targets.starts[cell + 1];
    for (Index first = targets.starts[cell]; first < end; first += kShare) {
      shares.push_back({cell, first, std::min(first + kShare, end)});
    }
  }
  const auto sum = [&](const Share& share) {
    std::vector<Index> near;
    std::vector<double> factors;
    for (Index cell = 0; cell < cells.count; ++cell) {
      if (!cells.near[share.cell * cells.count + cell]) continue;
      for (Index s = sources.starts[cell]; s < sources.starts[cell + 1]; ++s) {
        near.push_back(tiling.sources.rows[sources.places[s]]);
        factors.push_back(coefficients[sources.places[s]]);
      }
    }
    if (near.empty()) return;
    const Index *places = &targets.places[share.first], count = share.end - share.first;
    Index rows[kShare];
    double sums[kShare] = {};
    for (Index t = 0; t < count; ++t) rows[t] = tiling.targets.rows[places[t]];
    Tiling part = tiling;
    part.sources.rows = {near.data(), Index(near.size())}, part.targets.rows = {rows, count};
    part.threads = 1;
    WM_CHOSEN(sum_tiles)(part, factors.data(), sums);
    for (Index t = 0; t < count; ++t) out[places[t]] += sums[t];
  };
  std::atomic<bool> out_of_memory{false};
  parallel_for(Index(shares.size()), tiling.threads, [&](Index share, int) {
    try {
      sum(shares[share]);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  });
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace wm
