// A small thread pool: chunks are claimed dynamically and the caller takes part.
#pragma once

#include <cstdint>

namespace wm {

using Index = std::int64_t;
using ChunkFunction = void (*)(const void* context, Index chunk, int seat);

void run_chunks(Index chunks, int threads, ChunkFunction function, const void* context);

// Calls body(chunk, seat) once for each chunk. A seat, below `threads`, belongs to one thread for
// the whole call, so it can index scratch memory. The body must not throw. While the pool serves
// another caller, this one works alone.
template <class Body>
static void parallel_for(Index chunks, int threads, const Body& body) {
  const ChunkFunction call = [](const void* context, Index chunk, int seat) {
    (*static_cast<const Body*>(context))(chunk, seat);
  };
  run_chunks(chunks, threads, call, &body);
}

}  // namespace wm
