// The oracle is the reader of whole files, which tests/io holds to SciPy's figures.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <warpsolve/files.hpp>

#include "tests/mpi/world.hpp"
#include "tests/support/corpus.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;
using Number = std::complex<double>;

std::int64_t total(std::int64_t own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

/// Written by the first rank, for all.
struct SharedFile {
  explicit SharedFile(const std::string& text)
      : path(std::filesystem::temp_directory_path() /
             ("warpsolve-mpi-" + std::to_string(total(world.rank == 0 ? getpid() : 0)) + ".mtx")) {
    if (world.rank == 0) std::ofstream(path, std::ios::binary) << text;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  ~SharedFile() {
    MPI_Barrier(MPI_COMM_WORLD);
    std::error_code ignored;
    if (world.rank == 0) std::filesystem::remove(path, ignored);
  }
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  std::filesystem::path path;
};

/// Returns this rank's entries, or -1 if both readers refuse.
std::int64_t expect_rows_of_the_whole(const std::filesystem::path& path) {
  CsrMatrix<Number> whole;
  try {
    whole = read_matrix<Number>(path, 1);
  } catch (const Error&) {
    EXPECT_THROW(mpi::read_rows<Number>(MPI_COMM_WORLD, path), Error);
    return -1;
  }
  const auto [own, first] = mpi::read_rows<Number>(MPI_COMM_WORLD, path);
  EXPECT_EQ(total(own.rows), whole.rows);
  EXPECT_EQ(total(own.nnz()), whole.nnz());
  EXPECT_EQ(own.cols, whole.cols);
  const std::int64_t begin = whole.offsets.at(first);
  const std::int64_t end = whole.offsets.at(first + own.rows);
  for (std::int64_t row = 0; row <= own.rows; ++row)
    EXPECT_EQ(own.offsets[row], whole.offsets[first + row] - begin);
  EXPECT_EQ(own.columns, std::vector(whole.columns.begin() + begin, whole.columns.begin() + end));
  EXPECT_EQ(own.values, std::vector(whole.values.begin() + begin, whole.values.begin() + end));
  return own.nnz();
}

TEST(ReadRows, EveryPlainFileOfTheCorpusReadsOrFailsAsItDoesWhole) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus_folder())) {
    if (entry.path().extension() == ".mtx") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  EXPECT_FALSE(paths.empty());
  for (const auto& path : paths) {
    SCOPED_TRACE(path);
    expect_rows_of_the_whole(path);
  }
}

std::string random_file(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](std::vector<std::string> choices) { return choices[random() % choices.size()]; };
  const std::string ending = pick({"\n", "\r\n", "\r"});
  const std::string symmetry = pick({"general", "symmetric", "skew-symmetric", "hermitian"});
  const bool array = random() % 3 == 0;
  const unsigned rows = 1 + random() % 7;
  const unsigned cols = symmetry == "general" ? 1 + random() % 7 : rows;
  const unsigned triangle = rows * (symmetry == "skew-symmetric" ? rows - 1 : rows + 1) / 2;
  const unsigned count = !array ? random() % 30 : symmetry == "general" ? rows * cols : triangle;
  std::ostringstream text;
  text << "%%MatrixMarket matrix " << (array ? "array" : "coordinate") << " complex " << symmetry << ending
       << rows << ' ' << cols << (array ? "" : " " + std::to_string(count));
  for (unsigned k = 0; k < count; ++k) {
    unsigned row = 1 + random() % rows;
    unsigned column = 1 + random() % cols;
    if (symmetry != "general" && row < column && seed % 4 != 0) std::swap(row, column);
    text << ending << pick({"", "", ending, "% a note" + ending});
    if (!array) text << row << ' ' << column << ' ';
    text << random() % 1000 << "e-2 " << random() % 10;
  }
  return text.str() + pick({"", ending});
}

TEST(ReadRows, SeededFilesOfEveryShapeAndLineEnding) {
  int read = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    read += expect_rows_of_the_whole(SharedFile(random_file(seed)).path) >= 0 ? 1 : 0;
  }
  EXPECT_GT(read, 100);
}

TEST(ReadRows, RanksGetAboutEqualEntriesHoweverTheRowsVary) {
  // A lower triangle, whose first rows are the shortest.
  std::ostringstream text;
  text << "%%MatrixMarket matrix coordinate pattern general\n200 200 20100\n";
  for (int column = 1; column <= 200; ++column) {
    for (int row = column; row <= 200; ++row) text << row << ' ' << column << '\n';
  }
  EXPECT_NEAR(expect_rows_of_the_whole(SharedFile(text.str()).path), 20100.0 / world.size, 300);
}

TEST(ReadRows, AFaultAnywhereIsNamedOnEveryRank) {
  const auto refusal = [](const std::string& banner, const std::string& last_lines) {
    std::string text = "%%MatrixMarket matrix coordinate real " + banner + "\r\n% a note\r\n2 2 41\r\n";
    for (int k = 0; k < 40; ++k) text += "2 1 1e-60\r\n";
    return refusal_of([&] { mpi::read_rows<float>(MPI_COMM_WORLD, SharedFile(text + last_lines).path); });
  };
  EXPECT_THAT(refusal("general", "3 1 1\r\n"), HasSubstr("line 44: the row index 3"));
  EXPECT_THAT(refusal("general", ""), HasSubstr("declares 41 entries, but the file has 40"));
  EXPECT_THAT(refusal("general", "1 1 0"), HasSubstr("too small for single"));
  EXPECT_THAT(refusal("symmetric", "1 2 1"), HasSubstr("(2, 1) mirrors (1, 2)"));
  EXPECT_THAT(refusal_of([] { mpi::read_rows<float>(MPI_COMM_WORLD, "-"); }), HasSubstr("not a pipe"));
}

}  // namespace
}  // namespace warpsolve::testing
