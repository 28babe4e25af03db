#include "kernels/plan/plan.hpp"
#include "tests/conformance/images.hpp"
#include "tests/conformance/inverses.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

std::vector<Configuration> back_ends() {
  return {{"cuda", {.backend = Backend::cuda}}, {"cusparse", {.backend = Backend::cusparse}}};
}

/// Derived matrices are made from every block, and such small ones otherwise stay on the chip.
std::vector<Configuration> with_row_blocks() {
  std::vector<Configuration> all = back_ends();
  all.push_back({"cuda-row-blocks", {.backend = Backend::cuda}, {.block_entries = 2000}});
  return all;
}

std::vector<Configuration> gpu_configurations() {
  const SolverOptions ours{.backend = Backend::cuda};
  std::vector<Configuration> all = back_ends();
  for (const std::string_view name : detail::layout_names) {
    const std::string layout(name);
    if (layout == "cusparse") continue;
    all.push_back({layout, ours, {.layout = layout}});
    // A small card's shapes put these matrices past many more thresholds, where the card sets any.
    if (layout.starts_with("bundles") || layout == "patches" || layout == "scatter" || layout == "stacked" ||
        layout == "reordered")
      continue;
    all.push_back({layout + "-small-card", ours, {.layout = layout, .compute_capability = 75}});
  }
  all.push_back({"diagonals-deterministic",
                 {.backend = Backend::cuda, .deterministic = true},
                 {.layout = "diagonals"}});
  all.push_back({"cuda-row-blocks", ours, {.block_entries = 30000}});
  all.push_back({"cusparse-row-blocks", {.backend = Backend::cusparse}, {.block_entries = 30000}});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Gpu, Conformance, ::testing::ValuesIn(for_each_scalar(gpu_configurations())),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Published, ::testing::ValuesIn(for_each_scalar(back_ends())), name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Differential, ::testing::ValuesIn(for_each_scalar(back_ends())), name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Imaging, ::testing::ValuesIn(for_each_scalar(with_row_blocks())), name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Amg, ::testing::ValuesIn(for_each_scalar(back_ends())), name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Inverses, ::testing::ValuesIn(for_each_scalar(back_ends())), name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, PublishedInDouble, ::testing::ValuesIn(in_double(for_each_scalar(back_ends()))),
                         name_of);

}  // namespace
}  // namespace warpsolve::testing
