#include "problem_matrix.hpp"

#include <algorithm>
#include <cstring>

namespace wm {
namespace {

// Computed float32 rows are kept up to this many values: beyond the caches, fetching one again
// costs more than computing it.
constexpr Index kKeptValues = 1 << 20;

// The stride of a working set's rows: whole cache lines, and an odd number of them.
Index stride_of(Index size) { return ((size + 15) / 16 | 1) * 16; }

}  // namespace

TileRows::~TileRows() = default;

Index scratch_size(const KernelValues& values, Index variables) {
  if (values.tiles) variables = std::min(variables, kMostComputed);
  return (variables + 1) * stride_of(variables + 1);
}

void ProblemMatrix::open(const Problem& problem) {
  const Index count = problem.variables.size / problem.copies;
  problem_ = &problem;
  if (Index(places_.size()) == count && std::equal(rows_, rows_ + count, problem.rows)) return;
  rows_ = problem.rows, whole_.reusable = false;
  places_.resize(count), diagonal_.resize(count), runs_.assign(1, 0);
  for (Index r = 0; r < count; ++r) {
    const Index place = places_[r] = computed() ? rows_[r] : values_.places[rows_[r]];
    diagonal_[r] = computed() ? values_.diagonal[place] : *values_.matrix.at(place, place);
    if (r > 0 && (place != places_[r - 1] + 1 || place == values_.matrix.split)) runs_.push_back(r);
  }
  runs_.push_back(count);
  largest_ = *std::max_element(diagonal_.begin(), diagonal_.end());
}

WorkingSet ProblemMatrix::among(const std::vector<Index>& chosen, bool single) {
  const bool all = Index(chosen.size()) == problem_->variables.size;
  // In float32, all variables take the first half of the memory. Fewer take the second if they fit.
  const Index size = chosen.size() + 1, room = shrunk_.memory - whole_.memory;
  Copies& copies = all || size * stride_of(size) > (1 + single) * room ? whole_ : shrunk_;
  whole_.reusable &= all ? whole_.single == single : whole_.single;
  if (!all || !whole_.reusable) prepare(copies, chosen, single);
  copies.reusable = all, copies.single = single;
  if (computed() && copies.source.fetched == 0) compute_the_free(copies, chosen);
  return {copies.memory, stride_of(copies.ready.size()), single, {}, &copies.source};
}

void ProblemMatrix::prepare(Copies& to, const std::vector<Index>& chosen, bool single) const {
  const Index count = chosen.size(), size = count + (problem_->constraints == 0);
  const Index split = values_.matrix.split;
  to.places.resize(count), to.diagonal.assign(size, 0.0), to.ready.assign(size, nullptr);
  to.cuts.assign(1, 0);
  for (Index c = 0; c < count; ++c) {
    const Index r = chosen[c] >> (problem_->copies - 1);
    to.places[c] = places_[r], to.diagonal[c] = diagonal_[r];
    if (c > 0 && (to.places[c] < split) != (to.places[c - 1] < split)) to.cuts.push_back(c);
  }
  to.cuts.push_back(count);
  to.owners.resize(computed() && single ? std::min(size, kKeptValues / size) : size);
  const Span places{to.places.data(), count};
  if (computed()) to.tile_rows.reset(WM_CHOSEN(tile_rows)(tiling(places, places, single)));
  Source& s = to.source;
  s.matrix = &values_.matrix, s.computed = to.tile_rows.get();
  s.places = to.places.data(), s.count = count, s.diagonal = to.diagonal.data();
  s.consecutive = count == problem_->variables.size && problem_->copies == 1 && runs_.size() <= 3;
  s.cuts = (s.consecutive ? runs_ : to.cuts).data();
  // A constant in K changes nothing, and without it float32 resolves nearly equal values.
  s.shift = single && !computed() ? *std::min_element(s.diagonal, s.diagonal + size) : 0;
  s.ready = to.ready.data(), s.owners = to.owners.data();
  s.capacity = to.owners.size(), s.fetched = 0;
}

// Their rows are all but sure to be needed, and come faster in tiles than one by one.
void ProblemMatrix::compute_the_free(Copies& to, const std::vector<Index>& chosen) {
  const Variables& v = problem_->variables;
  Source& s = to.source;
  const Index first = s.fetched, stride = stride_of(to.ready.size()), bytes = to.single ? 4 : 8;
  const auto slot = [&](Index k) {
    return reinterpret_cast<char*>(to.memory) + k * stride * bytes;
  };
  sources_.clear();
  for (Index c = 0; c < s.count && s.fetched < s.capacity; ++c) {
    const Index i = chosen[c];
    if (!((v.lower[i] < v.x[i]) & (v.x[i] < v.upper[i]) & !s.ready[c])) continue;
    std::memset(slot(s.fetched) + s.count * bytes, 0, (stride - s.count) * bytes);
    s.ready[c] = slot(s.fetched), s.owners[s.fetched++] = c;
    sources_.push_back(s.places[c]);
  }
  const Span rows{sources_.data(), Index(sources_.size())};
  WM_CHOSEN(store_tiles)(tiling(rows, {s.places, s.count}, to.single),
                         {slot(first), stride, {nullptr, rows.size}});
}

void ProblemMatrix::multiply(const Index* moved, const double* moves, Index count, bool single,
                             double* out) {
  const Index size = places_.size();
  std::fill_n(out, size, 0.0);
  sources_.resize(count), stored_rows_.resize(count);
  for (Index k = 0; k < count; ++k) sources_[k] = places_[moved[k]];
  if (computed()) {
    return WM_CHOSEN(sum_tiles)(tiling({sources_.data(), count}, {rows_, size}, single), moves,
                                out);
  }
  for (std::size_t run = 0; count && run + 1 < runs_.size(); ++run) {
    const Index first = runs_[run], length = runs_[run + 1] - first;
    for (Index k = 0; k < count; ++k)
      stored_rows_[k] = values_.matrix.at(sources_[k], places_[first]);
    WM_CHOSEN(add_rows)(stored_rows_.data(), moves, count, length, out + first);
  }
}

Tiling ProblemMatrix::tiling(Span sources, Span targets, bool single) const {
  Tiling tiling = *values_.tiles;
  tiling.sources.rows = sources, tiling.targets.rows = targets, tiling.single = single;
  return tiling;
}

}  // namespace wm
