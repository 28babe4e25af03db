#include <sys/stat.h>
#include <zlib.h>

#include <map>
#include <random>
#include <thread>

#include "io/file_reader.hpp"
#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

using Reading = FileTest;
using Z = std::complex<double>;
using Values = std::vector<Z>;
const std::string banner = "%%MatrixMarket matrix ";
const std::string general = banner + "coordinate real general\n";

Values by_rows(const std::filesystem::path& path) {
  const auto a = read_matrix<Z>(path);
  Values dense(a.rows * a.cols);
  for (std::int64_t i = 0; i < a.rows; ++i)
    for (auto k = a.offsets[i]; k < a.offsets[i + 1]; ++k) dense[i * a.cols + a.columns[k]] = a.values[k];
  return dense;
}

TEST_F(Reading, UntidyTextReadsAsTheCleanFile) {
  EXPECT_EQ(by_rows(save("\xEF\xBB\xBF %%matrixMARKET Matrix COORDINATE\treal General\r\n%\r\n\r\n 2 2 3\r\n"
                         "\t1\t2 5 \r\n% note\r\n\r\n2 1 6 % note\r2 2 7")),
            (Values{0, 5, 6, 7}));
}

TEST_F(Reading, NumbersInEverySpelling) {
  const auto path = save(
      banner + "array real general\n1 7\n+2.5\n-.25\n7.\n2.5D+02\n1e-400\n1d-1\n1e-99999999999999999999");
  EXPECT_EQ(read_vector<double>(path), (std::vector<double>{2.5, -0.25, 7, 250, 0, 0.1, 0}));
  EXPECT_EQ(read_vector<float>(path), (std::vector<float>{2.5, -0.25, 7, 250, 0, 0.1F, 0}));
}

TEST_F(Reading, LayoutsAndSymmetries) {
  const std::map<std::string, Values> cases{
      {"array integer general\n2 3\n1\n2\n3\n4\n5\n6", {1, 3, 5, 2, 4, 6}},
      {"array real symmetric\n3 3\n1\n2\n3\n4\n5\n6", {1, 2, 3, 2, 4, 5, 3, 5, 6}},
      {"array real skew-symmetric\n3 3\n1\n2\n3", {0, -1, -2, 1, 0, -3, 2, 3, 0}},
      {"array complex hermitian\n2 2\n1 0\n2 3\n4 0", {1, {2, -3}, {2, 3}, 4}},
      {"coordinate pattern symmetric\n3 3 2\n1 2\n3 1", {0, 1, 1, 1, 0, 0, 1, 0, 0}},
      {"coordinate real skew-symmetric\n2 2 1\n2 1 5", {0, -5, 5, 0}},
      {"coordinate complex symmetric\n2 2 1\n2 1 2 3", {0, {2, 3}, {2, 3}, 0}},
      {"coordinate complex hermitian\n2 2 1\n1 2 2 3", {0, {2, 3}, {2, -3}, 0}}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(by_rows(save(banner + text)), expected) << text;
  EXPECT_EQ(read_vector<Z>(save(general + "1 3 3\n1 3 1\n1 1 2\n1 3 4")), (Values{2, 0, 5}));
  EXPECT_EQ(read_vector<Z>(save("%%MatrixMarket vector coordinate real general\n3 1\n2 7")),
            (Values{0, 7, 0}));
}

TEST_F(Reading, RefusalsNameTheLineAndTheCause) {
  const std::map<std::string, std::string> cases{
      {general + "1 1 1\n1 1 2,5", "a.mtx, line 3: the value '2,5' is not a number"},
      {general + "1 1 1\n1 1 +-2", "line 3: the value '+-2' is not a number"},
      {general + "1 1 1\n1 1 2 3", "line 3: an entry of this coordinate real file needs 3 fields"},
      {general + "1 1 1\n1 1 1e400", "line 3: the value '1e400' is too large"},
      {general + "1 1 1\n1 1 4e38", "line 3: the value '4e38' is too large for single"},
      {general + "1 2 2\n1 1 1e-50\n1 2 0", "a.mtx: its values are all too small for single"},
      {general + "1 1 1\n1 1 nan", "line 3: the value 'nan' is not finite"},
      {general + "1 1 1\n0 1 1", "line 3: the row index 0 is outside"},
      {general + "1 1 2\n1 1 3e38\n1 1 3e38", "a.mtx: the repeated entries at row 1, column 1 overflow"},
      {general + "2 2 1\n1 1 1\n2 2 1", "declares 1 entry, but the file has 2"},
      {general + "2 2 3\n1 1 1", "declares 3 entries, but the file has 1"},
      {general + "4294967298 1 1\n1 1 1", "line 2: the number of rows is 4294967298, above the limit"},
      {general + "2000000000 2000000000 9000000000\n1 1 1",
       "declares 9000000000 entries, but the file has 1"},
      {general + "2000000000 2000000000 1\n1 1 1",
       "line 2: 2000000000 x 2000000000 with 1 entry is too empty"},
      {general + "1 1 1\n" + std::string(2 << 20, '1'), "line 3: the line is longer than the limit"},
      {banner + "coordinate real symmetric\n2 2 2\n2 1 5\n%\n1 2 5",
       "line 5: entry (1, 2) mirrors (2, 1) on line 3"},
      {banner + "array complex general\n1 1\n1 0", "holds complex values"},
      {"", "a.mtx is empty"}};
  for (const auto& [text, words] : cases) {
    const auto path = save(text);
    EXPECT_TRUE(fails_with(words, [&] { read_matrix<float>(path); }));
  }
  EXPECT_TRUE(fails_with("not 2 x 2", [&] { read_vector<float>(save(general + "2 2 0")); }));
  EXPECT_TRUE(fails_with("cannot open", [&] { read_vector<float>(folder / "absent"); }));
}

TEST_F(Reading, ThreadsChangeNeitherSumsNorTheFirstError) {
  std::mt19937 random(1);
  std::map<std::pair<unsigned, unsigned>, float> sums;
  std::string body;
  for (int k = 0; k < 200000; ++k) {
    const unsigned i = random() % 100;
    const unsigned j = random() % 90;
    const unsigned value = random() % 16000000;  // Sums round, so their order shows.
    sums[{i, j}] += static_cast<float>(value);
    body += std::to_string(i + 1) + ' ' + std::to_string(j + 1) + ' ' + std::to_string(value) + "\r\n";
  }
  std::vector<float> expected;
  expected.reserve(sums.size());
  for (const auto& sum : sums) expected.push_back(sum.second);
  const std::string good = general + "100 90 200000\n" + body;
  const std::string bad = general + "100 90 400002\n" + body + "1 1 x\n" + body + "1 1 y\n";
  for (const int threads : {1, 2, 7}) {
    EXPECT_EQ(read_matrix<float>(save(good), threads).values, expected);
    EXPECT_TRUE(fails_with("line 200003: the value 'x'", [&] { read_matrix<float>(save(bad), threads); }));
  }
}

TEST_F(Reading, GzipThatIsCutOffOrAllPadding) {
  const auto path = folder / "a.mtx.gz";
  gzFile file = gzopen(path.c_str(), "wb1");
  gzputs(file, (general + "1 1 1\n").c_str());
  const std::string comment = std::string(1 << 16, '%') + '\n';
  for (int k = 0; k < 1100; ++k) gzputs(file, comment.c_str());
  gzclose(file);
  EXPECT_TRUE(fails_with("pass the limit of 64 MiB", [&] { read_matrix<float>(path); }));
  std::filesystem::resize_file(path, 20000);
  EXPECT_TRUE(fails_with("cut off", [&] { read_matrix<float>(path); }));
}

TEST_F(Reading, ColumnsComeEndToEnd) {
  const auto columns_of = [&](const std::string& text) {
    return detail::FileReader(save(text)).read_columns<Z>();
  };
  EXPECT_EQ(columns_of(banner + "array real general\n3 2\n1\n2\n3\n4\n5\n6"), (Values{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(columns_of(general + "3 2 3\n1 2 4\n3 1 3\n1 2 1"), (Values{0, 0, 3, 5, 0, 0}));
  EXPECT_EQ(columns_of(banner + "array real skew-symmetric\n2 2\n7"), (Values{0, 7, -7, 0}));
  EXPECT_TRUE(fails_with("line 2: 100000 x 1000 with 1 entry is too empty",
                         [&] { columns_of(general + "100000 1000 1\n1 1 1"); }));
  EXPECT_TRUE(fails_with("too empty", [&] { columns_of(general + "0 1000000 0\n"); }));
}

TEST_F(Reading, InfinitiesOnlyOnRequest) {
  const auto bounds_of = [&](const std::string& text) {
    return detail::FileReader(save(text), detail::Role::bounds).read_vector<float>();
  };
  const std::string array = banner + "array real general\n";
  EXPECT_EQ(bounds_of(array + "3 1\n-inf\n2\n+Infinity"), (std::vector<float>{-INFINITY, 2, INFINITY}));
  EXPECT_TRUE(fails_with("not finite", [&] { read_vector<float>(folder / "a.mtx"); }));
  EXPECT_EQ(bounds_of(general + "2 1 1\n2 1 -Inf"), (std::vector<float>{0, -INFINITY}));
  EXPECT_TRUE(fails_with("not finite", [&] { bounds_of(array + "1 1\nnan"); }));
  EXPECT_TRUE(fails_with("too large", [&] { bounds_of(array + "1 1\n1e40"); }));
  EXPECT_TRUE(fails_with("summed", [&] { bounds_of(general + "1 1 2\n1 1 inf\n1 1 -inf"); }));
}

TEST_F(Reading, AFifoCarriesAWrittenVector) {
  const auto path = folder / "fifo";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const Values values(50000, {0.1, -3});
  const std::jthread writer([&] { write_vector(path, values); });
  EXPECT_EQ(read_vector<Z>(path), values);
}

}  // namespace
}  // namespace warpsolve::testing
