// The failures that the core reports. The binding turns each kind into a Python exception.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace avdec {

enum class ErrorKind {
  kInvalidMedia,  // no stream can be opened
  kDamagedMedia,  // the file opens, but the data asked for is bad
  kLimit,
  kTimeout,
  kArgument,
  kInternal,  // a bug in avdec
};

template <typename... Parts>
std::string concatenate(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// The message gives the cause; Python adds the source's name and the request.
class Error : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Error(ErrorKind kind, const Parts&... parts)
      : std::runtime_error(concatenate(parts...)), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace avdec
