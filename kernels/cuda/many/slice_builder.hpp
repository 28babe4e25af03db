// A sparse matrix as slices of 32 short rows, between their builder and their kernel.
#pragma once

#include <vector>

#include "kernels/cuda/device_csr.hpp"

namespace warpsolve::detail::cuda {

/// CSR with each slice's entries in another order: the first of each of its rows, then the second of each
/// that has one, and so on. A warp then loads them together, and there is no padding.
template <class T>
struct Slices {
  SharedCsr<T> arrays;
};

/// Long rows are cut into pieces, which are the rows of an earlier stage. Each stage's product is appended to
/// the operand, so its `cols` says where that goes; and what is left of a long row is a one for each of its
/// pieces. The last stage has the matrix's own rows.
template <class T>
std::vector<Slices<T>> build_slices(SharedCsr<T> csr, int piece_entries, Allocator& memory);

}  // namespace warpsolve::detail::cuda
