#include "selection.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>

namespace wm {
namespace {

using Key = std::uint64_t;

// Moves the `count` highest of some distinct keys to the front: quickselect, without branches.
void partition_highest(std::vector<Key>& keys, std::size_t count) {
  Key *begin = keys.data(), *end = begin + keys.size(), *const cut = begin + count;
  while (cut < end && end - begin > 1) {
    std::swap(begin[(end - begin) / 2], end[-1]);
    const Key pivot = end[-1];
    Key* split = begin;
    for (Key* next = begin; next < end - 1; ++next) {
      const Key key = *next;
      *next = *split;
      *split = key;
      split += key > pivot;
    }
    std::swap(*split, end[-1]);
    if (split < cut) begin = split + 1;
    if (split >= cut) end = split;
  }
}

// The variables with the highest positive scores: about `count` or more, unless there are fewer.
class Leaders {
 public:
  Leaders(const float* scores, Index size, Index count) {
    // A sample gives a threshold that keeps a few more than are wanted.
    const Index stride = std::max<Index>(count / 32, 1) | 1, rank = 4 * count / (3 * stride) + 8;
    collect(scores, size, stride, std::numeric_limits<float>::min());
    float threshold = std::numeric_limits<float>::min();
    if (Index(keys_.size()) > rank) {
      partition_highest(keys_, rank);
      const std::uint32_t bits = std::uint32_t(keys_[rank] >> 32);
      std::memcpy(&threshold, &bits, sizeof threshold);
    }
    collect(scores, size, 1, threshold);
  }

  Index size() const { return keys_.size(); }

  void mark(Index count, std::uint8_t* chosen) {
    partition_highest(keys_, count);
    for (Index k = 0; k < count; ++k) chosen[std::uint32_t(keys_[k]) * kUnmixer] = 1;
  }

 private:
  // Inverses of each other modulo 2^32.
  static constexpr std::uint32_t kMixer = 0x9e3779b1u, kUnmixer = 0x0e8b2f51u;
  static_assert(kMixer * kUnmixer == 1);

  // Ties go by a hash, so that a working set is not filled with neighbours from a sorted file.
  void collect(const float* scores, Index size, Index stride, float threshold) {
    constexpr Index kRun = 512;
    keys_.clear();
    for (Index i = 0; i < size;) {
      std::uint32_t places[kRun], found = 0;
      for (const Index end = std::min(size, i + kRun * stride); i < end; i += stride) {
        places[found] = std::uint32_t(i);
        found += scores[i] >= threshold;
      }
      for (std::uint32_t f = 0; f < found; ++f) {
        std::uint32_t bits;
        std::memcpy(&bits, scores + places[f], sizeof bits);
        keys_.push_back(Key{bits} << 32 | places[f] * kMixer);
      }
    }
  }

  std::vector<Key> keys_;
};

}  // namespace

Extremes extremes_of(const Variables& variables, bool unconstrained) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Extremes found{{{kInfinity, -kInfinity}, {kInfinity, -kInfinity}}};
  for (int group = 0; group < (variables.group ? 2 : 1); ++group) {
    WM_CHOSEN(find_extremes)(variables, group, found[group].data());
  }
  if (unconstrained) found[0] = {std::min(found[0][0], 0.0), std::max(found[0][1], 0.0)};
  return found;
}

double violation_of(const Extremes& ends) {
  return std::max({ends[0][1] - ends[0][0], ends[1][1] - ends[1][0], 0.0});
}

double middle_of(const std::array<double, 2>& ends) {
  const auto [low, high] = ends;
  if (!std::isfinite(low)) return std::isfinite(high) ? high : 0;
  return std::isfinite(high) ? (low + high) / 2 : low;
}

std::vector<Index> select_working_set(const Variables& v, const Extremes& extremes,
                                      const Index* kept, Index kept_count, Index count) {
  std::vector<std::uint8_t> chosen(v.size);
  for (Index k = 0; k < kept_count; ++k) chosen[kept[k]] = 1;
  Index room = count - kept_count;
  std::vector<Leaders> sides;
  const std::unique_ptr<float[]> scores(new float[2 * v.size]);
  for (int group = 0; group < (v.group ? 2 : 1); ++group) {
    const auto [low, high] = extremes[group];
    if (!(high > low) || room <= 0) continue;
    float *risers = scores.get(), *fallers = risers + v.size;
    WM_CHOSEN(score_violators)(v, group, low, high, risers, fallers);
    for (Index k = 0; k < kept_count; ++k) risers[kept[k]] = fallers[kept[k]] = 0;
    sides.emplace_back(risers, v.size, room);
    sides.emplace_back(fallers, v.size, room);
  }
  // The shorter lists go first, and leave the room that they do not need to the longer ones.
  std::stable_sort(sides.begin(), sides.end(),
                   [](const Leaders& a, const Leaders& b) { return a.size() < b.size(); });
  for (std::size_t s = 0; s < sides.size(); ++s) {
    const Index share = std::min<Index>(sides[s].size(), room / (sides.size() - s));
    sides[s].mark(share, chosen.data());
    room -= share;
  }
  std::vector<Index> set(count - room + 1);
  Index filled = 0;
  for (Index i = 0; i < v.size; ++i) set[filled] = i, filled += chosen[i];
  set.resize(filled);
  return set;
}

}  // namespace wm
