# Stands in for the images of Redis, SeaweedFS, HAProxy and curl, and for a pod's sandbox.
FROM scratch
ADD tools.tar /
COPY redis-server redis-cli weed /usr/bin/
# SeaweedFS's image gives its arguments to weed, and the others run theirs.
ENTRYPOINT ["sh", "-c", "case $0 in -*) exec weed \"$0\" \"$@\" ;; esac; exec \"$0\" \"$@\""]
CMD ["sleep", "inf"]
