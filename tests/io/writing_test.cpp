#include <cstring>
#include <random>

#include "io/file_writer.hpp"
#include "io/output_file.hpp"
#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

namespace fs = std::filesystem;
using Writing = FileTest;

/// Random bits reach every exponent, and subnormal numbers too.
template <class T>
void expect_round_trip(const fs::path& path) {
  std::mt19937_64 random(2);
  CsrMatrix<T> a{400, 200};
  for (int row = 0; row < a.rows; ++row) {
    for (int column = row % 7 == 0 ? 200 : row % 3; column < a.cols; column += 2) {
      const std::uint64_t bits[2]{random(), random()};
      T value;
      std::memcpy(static_cast<void*>(&value), bits, sizeof value);
      a.columns.push_back(column);
      a.values.push_back(std::isfinite(std::abs(value)) ? value : T{0});
    }
    a.offsets.push_back(a.nnz());
  }
  write_matrix(path, a, 3);
  const auto back = read_matrix<T>(path);
  EXPECT_TRUE(back.cols == a.cols && back.offsets == a.offsets && back.columns == a.columns);
  EXPECT_TRUE(back.values == a.values);
  write_vector(path, a.values);
  EXPECT_TRUE(read_vector<T>(path) == a.values);
}

TEST_F(Writing, ValuesReadBackExactly) {
  expect_round_trip<float>(folder / "a.mtx");
  expect_round_trip<double>(folder / "a.mtx");
  expect_round_trip<std::complex<float>>(folder / "a.mtx.gz");
  expect_round_trip<std::complex<double>>(folder / "a.mtx");
  expect_round_trip<std::complex<float>>(folder / "a.npz");
  EXPECT_EQ(std::ifstream(folder / "a.mtx.gz").get(), 0x1f);
}

TEST_F(Writing, ReplacingFollowsLinksAndKeepsPermissions) {
  const auto target = save("old");
  fs::permissions(target, fs::perms{0660});
  fs::create_symlink("a.mtx", folder / "link.mtx");
  write_vector(folder / "link.mtx", std::vector{1.5});
  EXPECT_TRUE(fs::is_symlink(folder / "link.mtx"));
  EXPECT_EQ(fs::status(target).permissions(), fs::perms{0660});
  EXPECT_EQ(read_vector<double>(target), std::vector{1.5});
}

TEST_F(Writing, AFailureOrACheckLeavesTheFolderAsItWas) {
  const auto target = save("old");
  std::vector<float> values(100000);
  values.back() = NAN;
  EXPECT_TRUE(fails_with("values[99999] is not finite", [&] { write_vector(target, values); }));
  detail::check_output(folder / "h.csv.gz", {".csv"});
  EXPECT_TRUE(fails_with("must end in .mtx", [&] { detail::check_matrix_output(folder / "x.mxt"); }));
  EXPECT_TRUE(fails_with("in the folder", [&] { detail::check_matrix_output(folder / "absent/x.mtx"); }));
  EXPECT_EQ(fs::file_size(target), 3U);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Writing, AFullDiskIsADiskError) {
  EXPECT_TRUE(fails_with("/dev/full", [] { write_vector("/dev/full", std::vector{1.0}); }, ErrorKind::disk));
}

}  // namespace
}  // namespace warpsolve::testing
