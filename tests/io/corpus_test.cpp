#include "tests/support/corpus.hpp"

#include <nlohmann/json.hpp>

#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

TEST(FileCorpus, EveryFileGetsItsVerdictAndFigures) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  const auto files = nlohmann::json::parse(std::ifstream(corpus_folder() / "expected.json")).at("files");
  ASSERT_FALSE(files.empty());
  for (const auto& file : files.items()) {
    SCOPED_TRACE(file.key());
    const auto& expected = file.value();
    const auto read = [&] { return read_matrix<std::complex<double>>(corpus_folder() / file.key()); };
    if (expected.at("status") != "valid" || !expected.at("frobenius_norm").is_number()) {
      EXPECT_TRUE(fails_with(file.key() + ", line ", read));
      continue;
    }
    const auto matrix = read();
    EXPECT_EQ(matrix.rows, expected.at("rows").get<std::int64_t>());
    EXPECT_EQ(matrix.cols, expected.at("cols").get<std::int64_t>());
    EXPECT_EQ(matrix.nnz(), expected.at("nnz").get<std::int64_t>());
    long double squares = 0;
    for (const auto value : matrix.values) squares += std::norm(std::complex<long double>(value));
    const auto norm = expected.at("frobenius_norm").get<double>();
    EXPECT_NEAR(static_cast<double>(std::sqrt(squares)), norm, 1e-12 * norm);
  }
}

}  // namespace
}  // namespace warpsolve::testing
