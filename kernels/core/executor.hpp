// What every executor is told, and what it reports. Executors share these members by convention:
//
//     Buffer<U> allocate<U>(count)       zeroed memory where the executor works; data()
//     copy(to, from, bytes), clear(to, bytes), wait()      queued in order with the verbs
//     sweep(step, count)                 see sweep.hpp
//     each(count, pass)
//     forward(x, y), adjoint(y, x)       the single products, overwriting their second argument
//     facts(), check_memory(data, memory, name), on_callers_stream()
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace warpsolve::detail {

struct ExecutorFacts {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;      ///< After summing repeated entries.
  double largest_entry = 0;  ///< The largest real or imaginary part, in magnitude.
  std::string device{};
  std::string plan{};
  bool uses_cusparse = false;
  std::size_t matrix_bytes = 0;
  std::size_t peak_bytes = 0;    ///< The most device memory that set-up held at once.
  double seconds_per_sweep = 0;  ///< A rough guess, which sizes the first batch of a solve.
};

}  // namespace warpsolve::detail
