#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

#include "pixweld/errors.hpp"

namespace pixweld::api {

/// A base for what has threads of its own, which a forked child lacks.
class ProcessBound {
 public:
  /// A child never destroys it, since that would wait for the threads.
  template <typename Derived, typename... Arguments>
  static std::shared_ptr<Derived> make(Arguments&&... arguments) {
    return {new Derived(std::forward<Arguments>(arguments)...), [](Derived* object) {
              if (object->process_ == getpid()) delete object;
            }};
  }

  [[nodiscard]] bool is_forked() const { return process_ != getpid(); }

  void refuse_fork() const {
    if (is_forked()) throw InputError("it was opened before fork(); open it again in the child");
  }

 private:
  pid_t process_ = getpid();
};

}  // namespace pixweld::api
