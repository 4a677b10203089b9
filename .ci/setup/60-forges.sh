# gh, which the tests point at a scripted GitHub on loopback; actionlint; and git-crypt.
debian openssl openssl
debian git-crypt git-crypt
conda_forge forges gh=2.102.0 actionlint=1.7.12
