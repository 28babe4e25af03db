#include "kernels/cpu/layout.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

std::vector<Configuration> cpu_configurations() {
  std::vector<Configuration> all{{"cpu", {.backend = Backend::cpu}}};
  for (const std::string& layout : detail::cpu::layout_names()) {
    all.push_back({layout, {.backend = Backend::cpu, .threads = 3}, {.layout = layout}});
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Conformance, ::testing::ValuesIn(for_each_scalar(cpu_configurations())),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, Published, ::testing::ValuesIn(for_each_scalar({cpu_configurations()[0]})),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, PublishedInDouble,
                         ::testing::ValuesIn(in_double(for_each_scalar({cpu_configurations()[0]}))), name_of);

}  // namespace
}  // namespace warpsolve::testing
