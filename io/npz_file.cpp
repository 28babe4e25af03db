#include "io/npz_file.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <warpsolve/csr.hpp>

#include "io/large_arrays.hpp"
#include "io/text_cursor.hpp"
#include "io/zip_reader.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

using Offsets = std::vector<std::int64_t>;
using Indices = std::vector<std::int32_t>;

/// The row or column that each entry belongs to.
Indices expand(const Offsets& offsets) {
  Indices owners;
  reserve_large(owners, offsets.back());
  for (std::size_t k = 1; k < offsets.size(); ++k)
    owners.resize(offsets[k], static_cast<std::int32_t>(k - 1));
  return owners;
}

/// Calls visit(k, index) for the k-th stored element of an array of up to three dimensions.
void for_each_element(const NpyHeader& array, auto visit) {
  const std::size_t rank = array.shape.size();
  const std::int64_t elements = array.elements();
  std::array<std::int64_t, 3> index{};
  for (std::int64_t k = 0; k < elements; ++k) {
    visit(k, index);
    for (std::size_t step = 0; step < rank; ++step) {
      const std::size_t axis = array.fortran_order ? step : rank - 1 - step;
      if (++index[axis] < array.shape[axis]) break;
      index[axis] = 0;
    }
  }
}

/// `entries` has a row and a column for each block, and gets them for each value.
template <class T>
void split_blocks(Entries<T>& entries, const NpyHeader& data) {
  const Indices rows = std::exchange(entries.rows, Indices(entries.values.size()));
  const Indices columns = std::exchange(entries.columns, Indices(entries.values.size()));
  for_each_element(data, [&](std::int64_t k, const auto& index) {
    entries.rows[k] = static_cast<std::int32_t>(rows[index[0]] * data.shape[1] + index[1]);
    entries.columns[k] = static_cast<std::int32_t>(columns[index[0]] * data.shape[2] + index[2]);
  });
}

/// Leaves out zeros, the padding among them, as SciPy's tocsr() does.
template <class T>
void place_diagonals(Entries<T>& entries, const Offsets& diagonals, const NpyHeader& data) {
  for_each_element(data, [&](std::int64_t k, const auto& index) {
    const std::int64_t column = index[1];
    const std::int64_t row = column - diagonals[index[0]];
    if (entries.values[k] == T{0}) return;
    entries.values[entries.rows.size()] = entries.values[k];
    entries.rows.push_back(static_cast<std::int32_t>(row));
    entries.columns.push_back(static_cast<std::int32_t>(column));
  });
  entries.values.resize(entries.rows.size());
}

Format sparse_format(NpyArray array) {
  const std::string word = array.read_text();
  for (const Format format : {Format::csr, Format::csc, Format::coo, Format::bsr, Format::dia}) {
    if (word == to_string(format)) return format;
  }
  refuse("{} names the unknown format {}: save the matrix after tocsr()", array.name(), excerpt(word));
}

}  // namespace

NpzFile::NpzFile(std::shared_ptr<InputFile> archive)
    : archive_(std::move(archive)), members_(list_members(*archive_)) {
  if (find("format") == nullptr) {
    open_dense();
    return;
  }
  const Format format = sparse_format(open("format"));
  header_ = data_.emplace(open("data")).describe_values();
  header_.format = format;
  read_dimensions();
  open_indices();
}

const ZipMember* NpzFile::find(std::string_view array) const {
  // Where a name is repeated the last counts, as in NumPy.
  const std::string name = fmt::format("{}.npy", array);
  const auto found =
      std::find_if(members_.rbegin(), members_.rend(), [&](const ZipMember& m) { return m.name == name; });
  return found == members_.rend() ? nullptr : &*found;
}

NpyArray NpzFile::open(std::string_view array) const {
  const ZipMember* member = find(array);
  if (member == nullptr) refuse("{} lacks the array '{}' of a sparse matrix", archive_->name(), array);
  return NpyArray(open_member(archive_, *member));
}

NpyArray NpzFile::open(std::string_view array, const std::vector<std::int64_t>& shape) const {
  NpyArray opened = open(array);
  if (opened.header().shape == shape) return opened;
  refuse("{} has the shape {}, but a {} x {} {} matrix with data of shape {} needs {}", opened.name(),
         opened.header().shape_text(), header_.rows, header_.cols, to_string(header_.format),
         data_->header().shape_text(), NpyHeader{.shape = shape}.shape_text());
}

void NpzFile::open_dense() {
  const auto is_array = [](const ZipMember& member) { return member.name.ends_with(".npy"); };
  if (members_.size() == 1 && is_array(members_[0])) {
    header_ = data_.emplace(open_member(archive_, members_[0])).describe_dense();
    return;
  }
  const auto is_workbook = [](const ZipMember& member) {
    return member.name.starts_with("xl/") || member.name == "content.xml";
  };
  if (std::ranges::any_of(members_, is_workbook))
    refuse("{} is a spreadsheet's workbook, such as Excel's .xlsx: save the sheet as CSV", archive_->name());
  constexpr std::size_t most_listed = 5;
  std::string list = members_.empty() ? "nothing" : "";
  for (std::size_t k = 0; k < std::min(members_.size(), most_listed + 1); ++k) {
    list.append(k > 0 ? ", " : "").append(k < most_listed ? excerpt(members_[k].name) : "and more");
  }
  refuse("{} is a zip archive of {}: {}", archive_->name(), list,
         std::ranges::all_of(members_, is_array)
             ? "save one array to a file with numpy.save, or a sparse matrix with scipy.sparse.save_npz"
             : "unzip it and give the file inside or, if it is not an archive of files, save it as .npy");
}

void NpzFile::read_dimensions() {
  NpyArray shape = open("shape");
  const std::int64_t rank = shape.header().elements();
  if (rank != 1 && rank != 2) {
    refuse("{} has {} dimensions: reshape it to a vector or a matrix", archive_->name(), rank);
  }
  const Offsets extents = shape.read_indices<std::int64_t>(0, max_dimension);
  header_.rows = rank == 1 ? 1 : extents[0];  // SciPy stores a sparse vector as a row.
  header_.cols = extents.back();
}

bool NpzFile::is_one_of(std::initializer_list<Format> formats) const {
  return std::ranges::count(formats, header_.format) > 0;
}

void NpzFile::open_indices() {
  const NpyHeader& data = data_->header();
  const std::size_t rank = header_.format == Format::bsr ? 3 : header_.format == Format::dia ? 2 : 1;
  const auto tiles = [](std::int64_t block, std::int64_t whole) { return block > 0 && whole % block == 0; };
  if (data.shape.size() != rank ||
      (rank == 3 && !(tiles(data.shape[1], header_.rows) && tiles(data.shape[2], header_.cols)))) {
    refuse("{} has the shape {}, which does not suit a {} x {} {} matrix", data_->name(), data.shape_text(),
           header_.rows, header_.cols, to_string(header_.format));
  }
  const std::int64_t count = data.shape[0];
  std::int64_t outer_extent = header_.rows / (rank == 3 ? data.shape[1] : 1);
  inner_extent_ = header_.cols / (rank == 3 ? data.shape[2] : 1);
  if (header_.format == Format::csc) std::swap(outer_extent, inner_extent_);

  if (header_.format == Format::dia) {
    outer_ = open("offsets", {count});
  } else if (header_.format != Format::coo) {
    outer_ = open("indptr", {outer_extent + 1});
    inner_ = open("indices", {count});
  } else if (find("coords") != nullptr) {
    inner_ = open("coords", {open("shape").header().elements(), count});
    inner_extent_ = std::max(header_.rows, header_.cols);
  } else {
    outer_ = open("row", {count});
    inner_ = open("col", {count});
  }
}

std::vector<std::int64_t> NpzFile::read_offsets() {
  const std::int64_t count = data_->header().shape[0];
  Offsets offsets = outer_->read_indices<std::int64_t>(0, count);
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    refuse("{}: element {} is {}, less than the one before it", outer_->name(), fall - offsets.begin(),
           *fall);
  }
  if (offsets.front() != 0 || (header_.format == Format::bsr && offsets.back() != count)) {
    refuse("{} runs from {} to {}, but must run from 0 to {}, the length of the data", outer_->name(),
           offsets.front(), offsets.back(), count);
  }
  return offsets;
}

/// SciPy's arrays may have room to spare at their ends, and its diagonals overhang the matrix.
NpyArray::Padding NpzFile::padding(const Offsets& offsets) const {
  const NpyHeader& data = data_->header();
  if (header_.format == Format::dia) {
    return [&](std::int64_t k) {
      const std::int64_t column = data.fortran_order ? k / data.shape[0] : k % data.shape[1];
      const std::int64_t row = column - offsets[data.fortran_order ? k % data.shape[0] : k / data.shape[1]];
      return row < 0 || row >= header_.rows || column >= header_.cols;
    };
  }
  if (!is_one_of({Format::csr, Format::csc}) || offsets.back() == data.shape[0]) return {};
  return [used = offsets.back()](std::int64_t k) { return k >= used; };
}

/// `columns` comes as the array `coords`, whose rows are the axes.
void NpzFile::split_coordinates(Indices& rows, Indices& columns) const {
  const NpyHeader& coords = inner_->header();
  const Indices both = std::exchange(columns, Indices(header_.entries));
  rows.resize(header_.entries);
  for_each_element(coords, [&](std::int64_t k, const auto& index) {
    const bool is_row = index[0] + 1 < coords.shape[0];
    const std::int64_t extent = is_row ? header_.rows : header_.cols;
    if (both[k] >= extent)
      refuse("{}: element {} is {}, but must be from 0 to {}", inner_->name(), k, both[k], extent - 1);
    (is_row ? rows : columns)[index[1]] = both[k];
  });
}

template <Scalar T>
Entries<T> NpzFile::read_entries(Infinities infinities, ThreadPool& pool) {
  Entries<T> entries;
  const std::size_t index_bytes = header_.format == Format::array ? 0 : header_.format == Format::csr ? 4 : 8;
  check_memory(fmt::format("{}: {} entries", archive_->name(), header_.entries), header_.entries,
               sizeof(T) + index_bytes);
  // Offsets are short, so a fault in them is found before the long arrays are read.
  Offsets offsets;
  if (is_one_of({Format::csr, Format::csc, Format::bsr})) offsets = read_offsets();
  if (header_.format == Format::dia)
    offsets = outer_->read_indices<std::int64_t>(-max_dimension, max_dimension);

  const NpyArray::Padding is_padding = padding(offsets);
  pool.run(3, [&](int task) {
    if (task == 0) entries.values = data_->read_values<T>(infinities, is_padding);
    if (task == 1 && inner_)
      entries.columns = inner_->read_indices<std::int32_t>(0, inner_extent_ - 1, is_padding);
    if (task == 2 && header_.format == Format::coo && outer_)
      entries.rows = outer_->read_indices<std::int32_t>(0, header_.rows - 1);
  });
  if (header_.format == Format::coo && !outer_) split_coordinates(entries.rows, entries.columns);
  if (is_one_of({Format::csr, Format::csc})) {
    entries.values.resize(offsets.back());
    entries.columns.resize(offsets.back());
  }
  if (is_one_of({Format::csc, Format::bsr})) entries.rows = expand(offsets);
  if (header_.format == Format::csc) std::swap(entries.rows, entries.columns);
  if (header_.format == Format::bsr) split_blocks(entries, data_->header());
  if (header_.format == Format::dia) place_diagonals(entries, offsets, data_->header());
  if (header_.format == Format::csr) entries.offsets = std::move(offsets);
  return entries;
}

#define WARPSOLVE_INSTANTIATE(T) template Entries<T> NpzFile::read_entries(Infinities, ThreadPool&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail
