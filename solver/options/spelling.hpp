#pragma once

#include <string>
#include <string_view>
#include <warpsolve/options.hpp>

namespace warpsolve::detail {

/// An option, given by its name in the table, as the caller would write it; with a value, if there is one.
std::string spell(Spelling spelling, std::string_view name, std::string_view value = {});

}  // namespace warpsolve::detail
