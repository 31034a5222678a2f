# shellcheck shell=bash disable=SC2016 # Log4j expands the variables.
# Prints the settings that send a Java server's warnings to standard error, and so to its log.

# For Hadoop and HBase, which use Log4j 1.
log4j_settings() {
  printf '%s\n' \
    log4j.rootLogger=WARN,err \
    log4j.appender.err=org.apache.log4j.ConsoleAppender \
    log4j.appender.err.target=System.err \
    log4j.appender.err.layout=org.apache.log4j.PatternLayout \
    'log4j.appender.err.layout.ConversionPattern=%d ${lab.part} %p %c{1}: %m%n' \
    log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
}

# log4j2_settings LABEL [LINE...]: the label, unless it is empty, follows the time of each message.
log4j2_settings() {
  printf '%s\n' \
    appender.err.type=Console \
    appender.err.name=err \
    appender.err.target=SYSTEM_ERR \
    appender.err.layout.type=PatternLayout \
    "appender.err.layout.pattern=%d ${1:+$1 }%p %c{1}: %m%n" \
    rootLogger=WARN,err \
    "${@:2}"
}
