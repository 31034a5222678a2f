# shellcheck shell=bash disable=SC2034,SC2154 # docker/lab reads and sets the variables.
# Fuseki, with its datasets in memory. On port + 1, nginx asks for the password and passes requests on.
offset=45
parts=(fuseki nginx)
keeps_data=no
stop_signal=KILL
patience=300

# shellcheck source=docker/lib/log4j.sh
. "$here/lib/log4j.sh"
# shellcheck source=docker/lib/nginx.sh
. "$here/lib/nginx.sh"

server_install() {
  from_maven org.apache.jena:jena-fuseki-main:5.6.0 org.apache.logging.log4j:log4j-{core,slf4j2-impl}:2.25.5
}

server_configure() {
  local dataset
  as_server mkdir -p tmp
  configure_nginx <<END
  server {
    listen $host:$((port + 1));
    auth_basic lab;
    location / { proxy_pass http://$host:$port; }
  }
END
  log4j2_settings '' >log4j2.properties
  cat >fuseki.ttl <<'END'
PREFIX : <http://jena.apache.org/fuseki#>
PREFIX ja: <http://jena.hpl.hp.com/2005/11/Assembler#>
END
  for dataset in lake spare bench; do
    cat >>fuseki.ttl <<END
[] a :Service ; :name "$dataset" ; :dataset [ a ja:MemoryDataset ] ;
  :endpoint [ :operation :query ], [ :operation :update ], [ :operation :gsp-rw ],
    [ :operation :query ; :name "query" ], [ :operation :query ; :name "sparql" ],
    [ :operation :update ; :name "update" ], [ :operation :gsp-rw ; :name "data" ] .
END
  done
}

server_start() {
  local home
  if [ "$part" = nginx ]; then
    launch_nginx
  else
    home=$(java_home)
    launch "$home/bin/java" "${quick_java[@]}" -XX:+UseSerialGC -Xms32M "-Xmx${VLAKE_LAB_SPARQL_HEAP:-512M}" \
      -XX:+ExitOnOutOfMemoryError -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$state/tmp" \
      -Dlog4j2.configurationFile="$state/log4j2.properties" -classpath "$prefix/jars/*" \
      org.apache.jena.fuseki.main.cmds.FusekiMainCmd --localhost --port "$port" --no-cors --config fuseki.ttl
  fi
}

server_ready() {
  stopped fuseki || fetch "$(server_url)" --data 'query=ASK{}' || return
  stopped nginx || listening "$host" $((port + 1))
}

server_url() { echo "http://$host:$port/lake"; }
server_env() { echo "VLAKE_LAB_SPARQL_LOGIN=http://vlake:$password@$host:$((port + 1))/lake"; }
