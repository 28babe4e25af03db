// The body of a file, parsed but not yet arranged.
#pragma once

#include <cstdint>
#include <vector>
#include <warpsolve/scalar.hpp>

#include "io/file_header.hpp"
#include "io/line_source.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::detail {

/// In the file's order, with indices from 0. An array file has values only.
template <class T>
struct Entries {
  std::vector<std::int32_t> rows{};
  std::vector<std::int32_t> columns{};
  std::vector<T> values{};
  std::vector<std::int64_t> offsets{};  ///< In place of the rows, from a CSR file.
};

/// Reads exactly the declared entries of a Matrix Market file: in range and, under a symmetry, never on both
/// sides of the diagonal at once. Memory follows the entries seen, not the number declared.
template <Scalar T>
Entries<T> read_market_entries(LineSource& source, const FileHeader& header, Infinities infinities,
                               ThreadPool& pool);

}  // namespace warpsolve::detail
