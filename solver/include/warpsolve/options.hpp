#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>

struct CUstream_st;

namespace warpsolve {

/// The same type as cudaStream_t.
using Stream = CUstream_st*;

enum class Backend : std::uint8_t {
  automatic,  ///< A GPU if there is one and the matrix repays starting it, otherwise the CPU.
  cpu,
  cusparse,
  cuda,  ///< warpsolve's own kernels.
};

enum class Method : std::uint8_t {
  automatic,  ///< The summary names the choice.
  landweber,
};

/// The command line's spellings: `automatic` is "auto".
std::string_view to_string(Backend backend);
std::string_view to_string(Method method);

/// What is fixed when a Solver is made.
struct SolverOptions {
  Backend backend = Backend::automatic;
  /// CPU threads; 0 is one for each core that the process may use.
  int threads = 0;
  /// The same bits on every run, for a given device, thread count and build. May be slower.
  bool deterministic = false;
  /// The CUDA device's number; by default the calling thread's current one or, if that is too old, the first
  /// that is not.
  std::optional<int> device{};
  /// Where GPU work is queued; by default a stream of the solver's own that is ordered with the default one.
  std::optional<Stream> stream{};
  /// Iterations over the solver's whole life, if few: set-up that they would not repay is skipped.
  std::optional<std::int64_t> expected_iterations{};
  /// The most device memory that set-up may take, in bytes; by default all that is free.
  std::optional<std::size_t> device_memory_limit{};

  /// Throws Error if a value is out of range or two contradict each other.
  void validate() const;
};

/// One iteration's norms, taken at the point v where its gradient was evaluated.
struct Progress {
  std::int64_t iteration = 0;  ///< Counted from 1.
  double residual_norm = 0;
  double normal_residual_norm = 0;
};

/// What may change from one solve to the next.
struct SolveOptions {
  Method method = Method::automatic;
  /// Stop when |r| <= tolerance |b| or |A^H r| <= tolerance |A| |r|. By default 1e-10 in double, 1e-5 in
  /// single.
  std::optional<double> tolerance{};
  std::int64_t max_iterations = 100000;
  /// Run exactly this many iterations, whatever the tolerance and max_iterations.
  std::optional<std::int64_t> iterations{};
  /// Seconds.
  std::optional<double> time_limit{};
  /// Landweber's step; by default safely below 1 / |A|^2.
  std::optional<double> step{};
  /// A constant in [0, 1); by default Nesterov's sequence with adaptive restart.
  std::optional<double> momentum{};
  /// Start from the contents of x rather than from zero.
  bool start_from_x = false;
  /// Fill Summary::history.
  bool record_history = false;
  /// Called on the solving thread after each batch of iterations: at the end, and about every 20 ms before.
  std::function<void(const Progress&)> on_progress{};
  /// Looked at between batches. A cancelled solve returns its current iterate.
  std::stop_token cancel{};

  /// Throws Error if a value is out of range.
  void validate() const;
};

}  // namespace warpsolve
