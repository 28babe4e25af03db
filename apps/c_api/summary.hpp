#pragma once

#include <warpsolve/warpsolve.h>

#include <string>
#include <vector>
#include <warpsolve/summary.hpp>

struct warpsolve_summary {
  explicit warpsolve_summary(std::vector<warpsolve::Summary> summaries);

  std::vector<warpsolve::Summary> columns;
  std::vector<std::string> warnings;     ///< Each column's, one to a line.
  std::vector<std::string> level_sizes;  ///< Likewise.
};
