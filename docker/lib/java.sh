# shellcheck shell=bash disable=SC2154 # docker/lab sets the variables.
# Finds or installs Java and Maven, and fetches jars.

# This Java brings its own list of CAs. It gets the system's instead, which a proxy or mirror may depend on.
install_java() {
  local bundle
  from_conda openjdk=17 'openssl>=3.2'
  for bundle in "${SSL_CERT_FILE:-}" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
    [ -s "$bundle" ] || continue
    "$prefix/bin/openssl" pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -certpbe NONE -nomac -passout pass: \
      -in "$bundle" >"$prefix/lib/jvm/lib/security/jssecacerts"
    break
  done
}

install_maven() { from_conda --no-deps maven=3.9; }

install_jdbc() { from_maven org.postgresql:postgresql:42.7.15 org.apache.arrow:flight-sql-jdbc-driver:18.3.0; }

# java_home [PROGRAM]: prints the home of a Java 17 that has the program.
# That is the only version that both Cassandra 5.0 and Hadoop 3.5 support.
java_home() {
  local home program
  program=$(realpath -e "$(command -v java)" 2>/dev/null || true)
  for home in "${JAVA_HOME:-}" "${program%/bin/java}"; do
    if grep -qs '^JAVA_VERSION="17[."]' "$home/release" && as_server test -x "$home/bin/${1:-java}"; then
      echo "$home"
      return
    fi
  done
  prefix=$cache/java ensure_installed install_java
  echo "$cache/java/lib/jvm"
}

# from_maven GROUP:ARTIFACT:VERSION...: puts the jars, and those that they need, in $prefix/jars.
from_maven() {
  local maven=mvn home coordinates group artifact version
  home=$(java_home java)
  if ! [[ $(JAVA_HOME=$home mvn --batch-mode --version 2>/dev/null) =~ Maven\ (3\.(6\.3|[89]|[1-9][0-9])|4) ]]; then
    prefix=$cache/mvn ensure_installed install_maven
    maven=$cache/mvn/bin/mvn
  fi
  mkdir -p "$prefix"
  {
    echo '<project><modelVersion>4.0.0</modelVersion>'
    echo '<groupId>vlake</groupId><artifactId>lab</artifactId><version>1</version><dependencies>'
    for coordinates; do
      IFS=: read -r group artifact version <<<"$coordinates"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId>"
      echo "<version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$prefix/pom.xml"
  JAVA_HOME=$home MAVEN_OPTS="${quick_java[*]} ${MAVEN_OPTS:-}" "$maven" --batch-mode --quiet --file "$prefix/pom.xml" \
    -Dmaven.repo.local="$cache/maven" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$prefix/jars" || die "could not fetch $* with Maven"
}

# The optimizing compiler costs a short-lived JVM more processor time than it saves. Benchmarks ask for it, at 4.
quick_java=("-XX:TieredStopAtLevel=${VLAKE_LAB_JAVA_TIER:-1}" -XX:-UsePerfData)
