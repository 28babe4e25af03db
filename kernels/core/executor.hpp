// What every executor is told, and what it reports. Executors share these members by convention:
//
//     Buffer<U> allocate<U>(count)       zeroed memory where the executor works; data()
//     copy(to, from, bytes), clear(to, bytes), wait()      queued in order with the verbs
//     iterate(lanes, count, together)    `count` iterations for each lane; see sweep.hpp
//     run(lanes, together)               one, for work that is not repeated
//     each(count, pass)
//     forward(x, y), adjoint(y, x)       the single products, overwriting their second argument
//     facts(), check_memory(data, memory, name), on_callers_stream()
//
// A stored matrix also has these. The first three return host arrays, with the same bits on every run.
//
//     row_sums(scale)                    of |scale a_ij|
//     column_squares(weights, scale)     sums of w_i |scale a_ij|^2. The weights are the executor's, or null
//     diagonal()
//     replace_values(arrays)             keeps the plan. If it throws, the old matrix stays
//     fewest_shared_lanes()              from how many lanes on `together` is faster; above most_lanes if it
//                                        never is. The first call prepares for that
//
// Where rows are split over ranks, an executor sums over all of them its sweeps, its adjoint products and the
// Stages that are SummingRows. Everything else, its facts included, is of this rank's rows alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <warpsolve/operator.hpp>

#include "kernels/core/ranks.hpp"

namespace warpsolve::detail {

struct ExecutorFacts {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;      ///< After summing repeated entries.
  double largest_entry = 0;  ///< The largest real or imaginary part, in magnitude.
  std::string device{};
  std::string plan{};
  bool uses_cusparse = false;
  bool matrix_free = false;
  std::size_t matrix_bytes = 0;
  std::size_t peak_bytes = 0;    ///< The most device memory that set-up held at once.
  double seconds_per_sweep = 0;  ///< A rough guess, which sizes the first batch of a solve.
  Ranks* ranks = &lone_rank();
};

inline ExecutorFacts callback_facts(const Callbacks& callbacks) {
  // Nothing is known of their cost, so the first batch is one iteration.
  return {.rows = callbacks.rows,
          .cols = callbacks.cols,
          .plan = "matrix-free: the caller's products",
          .matrix_free = true,
          .seconds_per_sweep = 1};
}

}  // namespace warpsolve::detail
