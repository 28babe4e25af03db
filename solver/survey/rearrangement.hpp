// A matrix that is made from another's rows, where those are.
#pragma once

#include <functional>
#include <span>
#include <warpsolve/csr.hpp>

namespace warpsolve::detail {

struct Rearrangement {
  std::span<const int> rows{};  ///< Those to take, in order. Empty stands for all.
  bool splits_parts = false;    ///< Each complex row gives two real ones: its real parts, and its imaginary.
  CsrArrays below{};            ///< More rows, on the host, with 64-bit offsets and 32-bit columns.
};

using UseArrays = std::function<void(const CsrArrays&)>;

template <class MatrixType>
void rearrange_entries(MatrixType& matrix, std::span<const Rearrangement> wanted, const UseArrays& use);

}  // namespace warpsolve::detail
