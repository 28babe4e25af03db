// A user's callback as a preconditioner.
#pragma once

#include <memory>

#include "kernels/core/context.hpp"
#include "kernels/core/operator.hpp"

namespace warpsolve::detail {

/// One that works on the host gets copies of a GPU's vectors, and so makes each iteration wait.
std::unique_ptr<Operator> make_callback_operator(Context& context, const Callbacks& callbacks,
                                                 std::size_t scalar_bytes);

}  // namespace warpsolve::detail
