// Views of existing cuSPARSE descriptors. Their types are known only at run time, so they are checked then.
#pragma once

#include <cusparse.h>

#include <cstdint>
#include <string>
#include <warpsolve/csr.hpp>
#include <warpsolve/error.hpp>

namespace warpsolve {
namespace detail {

inline std::string type_name(cudaDataType type) {
  switch (type) {
    case CUDA_R_32F:
      return std::string(to_string(ScalarType::float32));
    case CUDA_R_64F:
      return std::string(to_string(ScalarType::float64));
    case CUDA_C_32F:
      return std::string(to_string(ScalarType::complex64));
    case CUDA_C_64F:
      return std::string(to_string(ScalarType::complex128));
    default:
      return "cudaDataType " + std::to_string(type);
  }
}

template <Scalar T>
void require_type(cudaDataType type) {
  const std::string expected(to_string(scalar_type_of<T>));
  if (type_name(type) != expected) {
    throw Error(ErrorKind::invalid_input,
                "the cuSPARSE descriptor holds " + type_name(type) + ", not " + expected);
  }
}

inline std::size_t index_width(cusparseIndexType_t type) {
  if (type == CUSPARSE_INDEX_32I) return sizeof(std::int32_t);
  if (type == CUSPARSE_INDEX_64I) return sizeof(std::int64_t);
  throw Error(ErrorKind::invalid_input, "the cuSPARSE descriptor's indices must have 32 or 64 bits");
}

}  // namespace detail

/// Throws Error unless the descriptor is a CSR matrix of T.
template <Scalar T>
CsrView<T> csr_view(cusparseConstSpMatDescr_t descriptor) {
  detail::CsrArrays arrays{.memory = Memory::device};
  cusparseFormat_t format = CUSPARSE_FORMAT_CSR;
  std::int64_t nnz = 0;
  cusparseIndexType_t offset_type = CUSPARSE_INDEX_32I;
  cusparseIndexType_t column_type = CUSPARSE_INDEX_32I;
  cusparseIndexBase_t base{};
  cudaDataType type{};
  if (descriptor == nullptr || cusparseSpMatGetFormat(descriptor, &format) != CUSPARSE_STATUS_SUCCESS ||
      format != CUSPARSE_FORMAT_CSR ||
      cusparseConstCsrGet(descriptor, &arrays.rows, &arrays.cols, &nnz, &arrays.offsets.data,
                          &arrays.columns.data, &arrays.values, &offset_type, &column_type, &base,
                          &type) != CUSPARSE_STATUS_SUCCESS) {
    throw Error(ErrorKind::invalid_input, "the cuSPARSE descriptor is not a CSR matrix");
  }
  detail::require_type<T>(type);
  arrays.nnz = arrays.columns.size = static_cast<std::size_t>(nnz);
  arrays.offsets.size = static_cast<std::size_t>(arrays.rows) + 1;
  arrays.offsets.width = detail::index_width(offset_type);
  arrays.columns.width = detail::index_width(column_type);
  arrays.index_base = base == CUSPARSE_INDEX_BASE_ONE ? 1 : 0;
  return CsrView<T>(arrays);
}

/// Throws Error unless the descriptor is a dense vector of T.
template <Scalar T>
DeviceSpan<T> device_span(cusparseDnVecDescr_t descriptor) {
  std::int64_t size = 0;
  void* values = nullptr;
  cudaDataType type{};
  if (descriptor == nullptr ||
      cusparseDnVecGet(descriptor, &size, &values, &type) != CUSPARSE_STATUS_SUCCESS) {
    throw Error(ErrorKind::invalid_input, "the cuSPARSE descriptor is not a dense vector");
  }
  detail::require_type<T>(type);
  return {static_cast<T*>(values), static_cast<std::size_t>(size)};
}

}  // namespace warpsolve
