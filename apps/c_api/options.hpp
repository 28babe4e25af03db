#pragma once

#include <warpsolve/warpsolve.h>

#include <cstdint>
#include <vector>
#include <warpsolve/cones.hpp>

#include "solver/options/table.hpp"

struct warpsolve_options {
  warpsolve::detail::Settings settings{.solve = {.spelling = warpsolve::Spelling::name}};
  warpsolve::BarrierConvention convention = warpsolve::BarrierConvention::log;
  std::vector<std::int64_t> cones{};
  warpsolve_progress progress = nullptr;
  void* progress_context = nullptr;
};

namespace warpsolve::c_api {

const warpsolve_options& or_defaults(const warpsolve_options* options);

}  // namespace warpsolve::c_api
