// Layouts that wrap another, and leave it the part or the order of the matrix that suits it.
#pragma once

#include <functional>
#include <memory>

#include "kernels/cuda/layout.hpp"
#include "kernels/cuda/ordering.hpp"

namespace warpsolve::detail::cuda {

/// Null if no layout suits.
template <class T>
using MakeInner = std::function<std::unique_ptr<Layout<T>>(const Blueprint<T>&)>;

/// The short rows at the top and the bottom are in bundles, and add to the g of the rows between them.
template <class T>
std::unique_ptr<Layout<T>> make_stacked(const Blueprint<T>& blueprint, const MakeInner<T>& make_inner);

/// Permutes the vectors on their way in and out.
template <class T>
std::unique_ptr<Layout<T>> make_reordered(const Blueprint<T>& blueprint,
                                          std::shared_ptr<const Ordering> ordering,
                                          const MakeInner<T>& make_inner);

}  // namespace warpsolve::detail::cuda
