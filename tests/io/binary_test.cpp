// Damage and limits. tests/cli/numpy_files_test.py compares whole files with NumPy's and SciPy's.
#include <sstream>

#include "io/file_reader.hpp"
#include "io/file_writer.hpp"
#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

using BinaryFiles = FileTest;
using detail::Format;

CsrMatrix<double> from_memory(const std::string& bytes) {
  return detail::FileReader("body", bytes, detail::Role::matrix).read_matrix<double>();
}

std::string content_of(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::string npy(const std::string& dictionary, const std::string& elements = "") {
  return "\x93NUMPY" + std::string{1, 0, static_cast<char>(dictionary.size()), 0} + dictionary + elements;
}

const CsrMatrix<double> sample{3, 4, {0, 2, 2, 3}, {0, 3, 1}, {1.5, -2, 7}};

/// Any outcome but the sample or a refusal is a failure.
bool is_refused(const std::string& bytes) {
  try {
    const CsrMatrix<double> a = from_memory(bytes);
    EXPECT_TRUE(a.cols == sample.cols && a.offsets == sample.offsets && a.columns == sample.columns &&
                a.values == sample.values);
    return false;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::invalid_input) << error.what();
    return true;
  }
}

TEST_F(BinaryFiles, NoCutOrChangedByteMakesAnotherMatrixOfAnArchive) {
  for (const auto& [layout, compress] : {std::pair{Format::csr, false}, {Format::coo, true}}) {
    detail::write_sparse(folder / "a.npz", sample, {.layout = layout, .compress = compress});
    const std::string whole = content_of(folder / "a.npz");
    ASSERT_FALSE(is_refused(whole));
    for (std::size_t k = 0; k < whole.size(); ++k) {
      SCOPED_TRACE(k);
      EXPECT_TRUE(is_refused(whole.substr(0, k)));
      std::string changed = whole;
      changed[k] = static_cast<char>(changed[k] + 1 + k % 255);
      is_refused(changed);
    }
  }
}

TEST_F(BinaryFiles, EveryCutOfAnArrayIsRefused) {
  write_matrix(folder / "a.npy", sample);
  const std::string whole = content_of(folder / "a.npy");
  EXPECT_EQ(from_memory(whole).values, (std::vector<double>{1.5, 0, 0, -2, 0, 0, 0, 0, 0, 7, 0, 0}));
  for (std::size_t k = 0; k < whole.size(); ++k) EXPECT_TRUE(is_refused(whole.substr(0, k))) << k;
}

TEST_F(BinaryFiles, HeadersAsOtherWritersSpellThem) {
  for (const char* dictionary : {"{'descr':'|u1','fortran_order':False,'shape':(2L,)}",
                                 R"({ "shape": (2, 1), "fortran_order": True, "descr": "i1" })"}) {
    EXPECT_EQ(from_memory(npy(dictionary, "\3\4")).values, (std::vector<double>{3, 4}));
  }
}

TEST_F(BinaryFiles, LyingHeaders) {
  const auto refuses = [](const std::string& shape, const std::string& cause) {
    return fails_with(cause, [&] { from_memory(npy("{'descr':'<f8','fortran_order':False" + shape + '}')); });
  };
  EXPECT_TRUE(refuses(",'shape':(2000000000,2000000)", "takes 32000000000000000 bytes, but there are 0"));
  EXPECT_TRUE(refuses(",'shape':(4294967296,4294967296)", "too large for any file"));
  EXPECT_TRUE(refuses(",'shape':(4294967298,0)", "the limit on rows and columns"));
  EXPECT_TRUE(refuses(",'shape':(2000000000,0)", "too empty"));
  EXPECT_TRUE(refuses(",'shape':(-1,)", "header is corrupt"));
  EXPECT_TRUE(refuses(",'shape':(0,),'shape':(0,)", "header is corrupt"));
  EXPECT_TRUE(refuses("", "header is corrupt"));
  EXPECT_TRUE(fails_with("pass the limit", [] { from_memory("\x93NUMPY\2\1\xFF\xFF\xFF\xFF"); }));
}

TEST_F(BinaryFiles, TooLargeToBeDense) {
  const CsrMatrix<double> empty{1000000, 2000000000, std::vector<std::int64_t>(1000001)};
  EXPECT_TRUE(
      fails_with("would be dense", [&] { write_matrix(folder / "a.npy", empty); }, ErrorKind::memory));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

}  // namespace
}  // namespace warpsolve::testing
