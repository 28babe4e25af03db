// The memory of the systems in progress. It grows with what methods declare, so a repeated solve allocates
// nothing.
#pragma once

#include <array>
#include <vector>

#include "kernels/core/allocator.hpp"
#include "kernels/core/precision.hpp"
#include "solver/engines/passes.hpp"

namespace warpsolve::detail {

struct InputNorms {
  double rhs = 0;  ///< Weighted, and of this rank's rows.
  double start = 0;
  double scaled_rhs = 0;  ///< |R b|, where the rows are scaled.
};

/// What the driver keeps of a system. The method's State follows it.
struct SystemScalars {
  PassState measuring;
  Measurement measurement;
  InputNorms input_norms;
  double loss = 0;
};

/// What one system holds: the method's Needs, and the driver's own.
struct SystemNeeds {
  Needs method{};
  bool spare = false;
  std::int64_t piece_squares = 0;
  bool trace = false;

  /// With b, x and the spare.
  [[nodiscard]] VectorCounts vectors() const {
    return {method.vectors.rows + 1, method.vectors.cols + (spare ? 2 : 1)};
  }
};

class Workspace {
 public:
  Workspace(Allocator& memory, Precision precision, std::int64_t rows, std::int64_t cols);

  /// Makes room for up to `count` systems, and returns for how many, which is at least one. What they held is
  /// lost.
  int reserve(const SystemNeeds& needs, int count);
  void release();
  /// `shared`, with that system's memory.
  [[nodiscard]] Operands<void> operands(int system, Operands<void> shared) const;
  [[nodiscard]] SquaredNorms* trace(int system) const;

  /// One vector of each length, for whoever judges a system. They are allocated at first need.
  [[nodiscard]] VectorAt row_scratch();
  [[nodiscard]] VectorAt column_scratch();

  /// In the context's memory: the host takes the members' addresses, and never reads through them.
  [[nodiscard]] SystemScalars* scalars(int system) const;
  /// The host's copies, which these two exchange with the context's. Fetching waits for all queued work.
  [[nodiscard]] SystemScalars& on_host(int system);
  [[nodiscard]] void* state_on_host(int system) { return &on_host(system) + 1; }
  void send_scalars();
  void fetch_scalars();

 private:
  struct Held {
    Buffer<std::byte> row_vectors;
    Buffer<std::byte> column_vectors;
    Buffer<std::byte> scratch;
    Buffer<double> piece_squares;
    Buffer<SquaredNorms> trace;
  };

  void grow(Held& held);

  Allocator& memory_;
  std::int64_t scalar_bytes_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t row_pitch_;  ///< In bytes, as is the next.
  std::int64_t column_pitch_;
  SystemNeeds needs_{};
  std::array<Held, most_systems> systems_;
  Buffer<std::byte> row_scratch_;
  Buffer<std::byte> column_scratch_;
  int in_use_ = 0;
  /// A system's scalars and State take this many SystemScalars' room.
  std::size_t stride_ = 1;
  Buffer<SystemScalars> scalars_;
  std::vector<SystemScalars> host_scalars_;
};

}  // namespace warpsolve::detail
