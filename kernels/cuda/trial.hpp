// Brief timed trials between layouts.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <warpsolve/error.hpp>

#include "kernels/cuda/memory.hpp"
#include "kernels/plan/plan.hpp"

namespace warpsolve::detail::cuda {

/// Not zeros, whose atomic adds never have to try again. This byte makes a small finite number of each type.
template <class T>
Buffer<T> trial_vector(std::int64_t length, Allocator& memory) {
  auto vector = memory.uninitialised<T>(length);
  check(cudaMemsetAsync(vector.data(), 0x3c, vector.bytes(), memory.stream()), "filling memory");
  return vector;
}

inline double trial_seconds(cudaStream_t stream, const std::function<void()>& queue) {
  queue();  // Loads the kernels, and keeps the device busy while the timed run is queued.
  return time_on_device(stream, queue);
}

/// Brief work is timed again in a graph, as a solve would run it, since launching it takes as long.
inline double replayed_seconds(cudaStream_t stream, const std::function<void(cudaStream_t)>& queue) {
  constexpr double brief = 60e-6;
  constexpr int repeats = 4;
  if (const double seconds = trial_seconds(stream, [&] { queue(stream); }); seconds > brief) return seconds;
  const Graph graph = capture_graph([&](cudaStream_t on) {
    for (int k = 0; k < repeats; ++k) queue(on);
  });
  return trial_seconds(stream, [&] { check(cudaGraphLaunch(graph.get(), stream), "launching a graph"); }) /
         repeats;
}

/// What was built for the candidate that leads at the end; see plan(). build(candidate) gives an optional.
template <class Build, class Time>
auto race(std::span<const Candidate> candidates, Build build, Time seconds_of) {
  std::invoke_result_t<Build, const Candidate&> leader;
  std::optional<double> to_beat;
  for (const Candidate& candidate : candidates) {
    try {
      if (leader && candidate.challenges_above == infinity) continue;
      if (leader && !to_beat) to_beat = seconds_of(*leader);
      if (leader && *to_beat <= candidate.challenges_above) continue;
      auto built = build(candidate);
      if (!built) continue;
      if (leader) {
        const double seconds = seconds_of(*built);
        if (seconds >= *to_beat) continue;
        to_beat = seconds;
      }
      leader = std::move(built);
    } catch (const Error& error) {
      // A candidate with no room simply loses.
      if (error.kind() != ErrorKind::memory || (!leader && &candidate == &candidates.back())) throw;
    }
  }
  return leader;
}

}  // namespace warpsolve::detail::cuda
