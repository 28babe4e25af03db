#pragma once

#include "apps/workloads/workloads.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::workloads {

template <Scalar T>
CsrMatrix<T> with_traits(const CsrMatrix<T>& plain, const Traits& traits, detail::ThreadPool& pool);

}  // namespace warpsolve::workloads
