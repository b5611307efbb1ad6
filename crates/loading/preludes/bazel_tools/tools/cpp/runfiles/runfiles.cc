#include "tools/cpp/runfiles/runfiles.h"

#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

namespace bazel {
namespace tools {
namespace cpp {
namespace runfiles {
namespace {

using std::string;

string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool IsDirectory(const string& path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == S_IFDIR;
}

bool IsFile(const string& path) { return !IsDirectory(path) && std::ifstream(path).is_open(); }

bool IsAbsolute(const string& path) {
  return path[0] == '/' ||
         (path.size() > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\'));
}

bool IsNormalized(const string& path) {
  const string enclosed = "/" + path + "/";
  return !path.empty() && path.find("//") == string::npos &&
         enclosed.find("/./") == string::npos && enclosed.find("/../") == string::npos;
}

}  // namespace

Runfiles* Runfiles::CreateForTest(string* error) { return CreateForTest("", error); }

Runfiles* Runfiles::CreateForTest(const string& source_repository, string* error) {
  return Create("", Variable("RUNFILES_MANIFEST_FILE"), Variable("TEST_SRCDIR"), source_repository,
                error);
}

Runfiles* Runfiles::Create(const string& argv0, string* error) { return Create(argv0, "", error); }

Runfiles* Runfiles::Create(const string& argv0, const string& source_repository, string* error) {
  return Create(argv0, Variable("RUNFILES_MANIFEST_FILE"), Variable("RUNFILES_DIR"),
                source_repository, error);
}

Runfiles* Runfiles::Create(const string& argv0, const string& runfiles_manifest_file,
                           const string& runfiles_dir, string* error) {
  return Create(argv0, runfiles_manifest_file, runfiles_dir, "", error);
}

Runfiles* Runfiles::Create(const string& argv0, const string& runfiles_manifest_file,
                           const string& runfiles_dir, const string& source_repository,
                           string* error) {
  string manifest = runfiles_manifest_file;
  string directory = runfiles_dir;
  if (!IsFile(manifest) && !IsDirectory(directory)) {
    manifest = argv0 + ".runfiles_manifest";
    directory = argv0 + ".runfiles";
  }
  if (!IsFile(manifest)) manifest.clear();
  if (!IsDirectory(directory)) directory.clear();
  if (manifest.empty() && directory.empty()) {
    if (error) *error = "cannot find the runfiles of \"" + argv0 + "\"";
    return nullptr;
  }

  std::unique_ptr<Runfiles> runfiles(new Runfiles);
  runfiles->directory_ = directory;
  runfiles->source_repository_ = source_repository;
  runfiles->variables_ = {{"RUNFILES_MANIFEST_FILE", manifest},
                          {"RUNFILES_DIR", directory},
                          {"JAVA_RUNFILES", directory}};
  string line;
  for (std::ifstream lines(manifest); std::getline(lines, line);) {
    const string::size_type space = line.find(' ');
    if (space != string::npos) runfiles->manifest_[line.substr(0, space)] = line.substr(space + 1);
  }
  for (std::ifstream lines(runfiles->Locate("_repo_mapping")); std::getline(lines, line);) {
    const string::size_type comma = line.rfind(',');
    if (comma != string::npos) {
      runfiles->repo_mapping_[line.substr(0, comma)] = line.substr(comma + 1);
    }
  }
  return runfiles.release();
}

string Runfiles::Rlocation(const string& path) const { return Rlocation(path, source_repository_); }

string Runfiles::Rlocation(const string& path, const string& source_repository) const {
  if (!IsNormalized(path)) return "";
  if (IsAbsolute(path)) return path;
  const string::size_type slash = path.find('/');
  if (slash == string::npos) return Locate(path);
  const auto mapped = repo_mapping_.find(source_repository + "," + path.substr(0, slash));
  return Locate(mapped == repo_mapping_.end() ? path : mapped->second + path.substr(slash));
}

std::unique_ptr<Runfiles> Runfiles::WithSourceRepository(const string& source_repository) const {
  std::unique_ptr<Runfiles> copy(new Runfiles(*this));
  copy->source_repository_ = source_repository;
  return copy;
}

string Runfiles::Locate(const string& path) const {
  // An entry of the manifest may be a folder above the file.
  for (auto end = path.size(); end != 0 && end != string::npos; end = path.rfind('/', end - 1)) {
    const auto entry = manifest_.find(path.substr(0, end));
    if (entry != manifest_.end()) return entry->second + path.substr(end);
  }
  return directory_.empty() ? "" : directory_ + "/" + path;
}

}  // namespace runfiles
}  // namespace cpp
}  // namespace tools
}  // namespace bazel
