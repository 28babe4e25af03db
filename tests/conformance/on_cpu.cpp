#include "kernels/cpu/layout.hpp"
#include "tests/conformance/images.hpp"
#include "tests/conformance/inverses.hpp"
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
INSTANTIATE_TEST_SUITE_P(Cpu, Differential, ::testing::ValuesIn(for_each_scalar({cpu_configurations()[0]})),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, Inverses, ::testing::ValuesIn(for_each_scalar({cpu_configurations()[0]})),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, Imaging, ::testing::ValuesIn(for_each_scalar({cpu_configurations()[0]})),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, Amg, ::testing::ValuesIn(for_each_scalar({cpu_configurations()[0]})), name_of);
INSTANTIATE_TEST_SUITE_P(Cpu, PublishedInDouble,
                         ::testing::ValuesIn(in_double(for_each_scalar({cpu_configurations()[0]}))), name_of);

}  // namespace
}  // namespace warpsolve::testing

/// A failure outranks a skip. Only the published matrices are ever missing.
int main(int argc, char** argv) {
  constexpr int skipped = 77;
  ::testing::InitGoogleTest(&argc, argv);
  if (RUN_ALL_TESTS() != 0) return 1;
  const bool only_published = GTEST_FLAG_GET(filter).starts_with("*/Published*");
  return only_published && ::testing::UnitTest::GetInstance()->skipped_test_count() > 0 ? skipped : 0;
}
