#pragma once

#include <warpsolve/warpsolve.h>

#include <cstdint>
#include <vector>
#include <warpsolve/assembly_types.hpp>
#include <warpsolve/cones.hpp>

#include "solver/options/table.hpp"

struct warpsolve_options {
  warpsolve::detail::Settings settings{.solve = {.spelling = warpsolve::Spelling::name}};
  warpsolve::BarrierConvention convention = warpsolve::BarrierConvention::log;
  warpsolve::StencilOptions stencil{};
  std::vector<std::int64_t> cones{};
  std::vector<std::int64_t> row_subsets{};
  warpsolve_progress progress = nullptr;
  void* progress_context = nullptr;
  warpsolve_prox prox = nullptr;
  warpsolve::Memory prox_memory = warpsolve::Memory::host;
  void* prox_context = nullptr;
};

namespace warpsolve::c_api {

const warpsolve_options& or_defaults(const warpsolve_options* options);

}  // namespace warpsolve::c_api
