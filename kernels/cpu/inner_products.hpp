#pragma once

#include "kernels/core/iteration.hpp"
#include "kernels/cpu/context.hpp"

namespace warpsolve::detail::cpu {

template <class T>
void form_inner_products(const InnerProducts<T>& products, Context& context);

}  // namespace warpsolve::detail::cpu
