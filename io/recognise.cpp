#include "io/recognise.hpp"

#include <algorithm>
#include <array>

#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view advice;
};

constexpr std::string_view pickle =
    "a Python pickle, which can run code and is never read: save with numpy.save or scipy.sparse.save_npz";
constexpr std::string_view wide_text = "UTF-16 text: save it as UTF-8 or ASCII";

constexpr std::array foreign{
    Signature{257, "ustar\0"sv, "a tar archive: unpack it with tar -xf, and give the matrix file inside"},
    Signature{257, "ustar  \0"sv, "a tar archive: unpack it with tar -xf, and give the matrix file inside"},
    Signature{0, "\x80\x02", pickle},
    Signature{0, "\x80\x03", pickle},
    Signature{0, "\x80\x04", pickle},
    Signature{0, "\x80\x05", pickle},
    Signature{0, "MATLAB 5.0 MAT",
              "a MATLAB file: load it with scipy.io.loadmat, and save with scipy.sparse.save_npz"},
    Signature{0, "MATLAB 7.3 MAT",
              "a MATLAB 7.3 file: load it with h5py, and save with scipy.sparse.save_npz"},
    Signature{0, "\xD0\xCF\x11\xE0", "an Excel workbook, or another Office file: save the sheet as CSV"},
    Signature{0, "\x89HDF",
              "an HDF5 file: load it with h5py, and save with numpy.save or scipy.sparse.save_npz"},
    Signature{4, "1AY&SY", "compressed with bzip2: pipe it through bzcat"},
    Signature{0, "\xFD\x37zXZ", "compressed with xz: pipe it through xzcat"},
    Signature{0, "\x28\xB5\x2F\xFD", "compressed with zstd: pipe it through zstdcat"},
    Signature{0, "\xFF\xFE", wide_text},
    Signature{0, "\xFE\xFF", wide_text}};

/// These have no signature. Their third line opens with a type such as "rua", and their fourth with a Fortran
/// format.
bool is_rutherford_boeing(const std::string& text) {
  TextCursor cursor(text);
  std::array<std::string, 4> first_words;
  for (std::string& word : first_words) {
    if (cursor.rest().empty()) return false;
    word = lower_case(cursor.word());
    cursor.next_line();
  }
  const std::string& type = first_words[2];
  const auto among = [](std::string_view letters, char c) { return std::ranges::count(letters, c) > 0; };
  return type.size() == 3 && among("rcipq", type[0]) && among("suhzr", type[1]) && among("ae", type[2]) &&
         first_words[3].starts_with('(');
}

}  // namespace

FileKind recognise(const InputFile& file) {
  const std::string_view start = file.start();
  if (start.empty()) refuse("{} is empty", file.name());
  if (start.starts_with("\x93NUMPY")) return FileKind::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    if (file.is_gzipped()) refuse("{} is a zip archive inside gzip: undo that with gunzip", file.name());
    return FileKind::npz;
  }
  for (const auto& [offset, bytes, advice] : foreign) {
    if (start.substr(std::min(offset, start.size())).starts_with(bytes))
      refuse("{} is {}", file.name(), advice);
  }
  const std::string text = std::string(without_byte_order_mark(start)) + '\n';
  if (is_rutherford_boeing(text)) {
    refuse(
        "{} is a Rutherford-Boeing or Harwell-Boeing file: get the matrix in Matrix Market form, which the "
        "SuiteSparse collection has too, or load it with scipy.io.hb_read and save with "
        "scipy.sparse.save_npz",
        file.name());
  }
  // A damaged banner must not let a list of entries pass for three columns of numbers.
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool market = first == std::string::npos || text[first] == '%' ||
                      lower_case(TextCursor(text).word()).ends_with("matrixmarket");
  return market ? FileKind::matrix_market : FileKind::table;
}

}  // namespace warpsolve::detail
